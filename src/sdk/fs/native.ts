import fs from "node:fs";

const { constants, openSync, readSync, writeSync, closeSync, fstatSync, lstatSync, statSync } = fs;

/** Node's own functions, taken before a worker replaces them with ones that pass the gate. */
export const native = {
  constants,
  openSync,
  readSync,
  writeSync,
  closeSync,
  fstatSync,
  lstatSync,
  statSync,
  realpath: fs.realpathSync.native,
};
