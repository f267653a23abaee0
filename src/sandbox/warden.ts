// Runs one program that is talked to and has no PID namespace, and kills it when the host has gone, even if it has stopped listening.
// The arguments are a JSON list of the variables that are meant for this process alone, and the program's command line.

import spawn from "cross-spawn";
import { markedWith, signalGroup, signalProcess, treeMarker } from "./processes.js";
import { wholePathOf } from "./windows.js";

const [ownVariables = "[]", program = "", ...args] = process.argv.slice(2);
const env = { ...process.env };
for (const name of JSON.parse(ownVariables) as string[]) delete env[name];

const child = spawn(wholePathOf(program, env), args, { env, stdio: ["pipe", "inherit", "inherit"], windowsHide: true });
child.on("exit", (code) => process.exit(code ?? 137));
child.on("error", (error) => {
  console.error(error.message);
  process.exit(127);
});
// Its exit follows.
child.stdin?.on("error", () => {});

/** The launcher has made this process the leader of a group. */
function finish(): void {
  const marker = env[treeMarker];
  for (const pid of marker ? markedWith(marker) : []) if (pid !== process.pid) signalProcess(pid, "SIGKILL");
  signalGroup(process.pid, "SIGKILL");
}

// Under Landlock this is how the host's end may be told first.
process.on("SIGTERM", finish);
// A pipe would stop reading when the program does, and so never see the end.
process.stdin
  .on("data", (chunk: Buffer) => child.stdin?.write(chunk))
  .on("end", finish)
  .on("error", finish);
