import { spawn } from "node:child_process";
import fs from "node:fs";

const { constants, openSync, readSync, writeSync, closeSync, fstatSync, lstatSync, statSync, readdirSync } = fs;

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
  readdirSync,
  spawn,
  realpath: fs.realpathSync.native,
};
