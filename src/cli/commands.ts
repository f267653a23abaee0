import type { Command } from "commander";
import { register as doctor } from "./doctor.js";
import { register as history } from "./history.js";
import { register as install } from "./install.js";
import { register as jobs } from "./jobs.js";
import { register as mcp } from "./mcp.js";
import { register as run } from "./run.js";
import { register as undo } from "./undo.js";

export const commands: ((program: Command) => void)[] = [run, history, undo, jobs, mcp, install, doctor];
