import { spawn } from "node:child_process";
import fs from "node:fs";

/** Node's own functions, taken before a worker replaces them with ones that pass the gate. */
export const native = { ...fs, realpath: fs.realpathSync.native, spawn };
