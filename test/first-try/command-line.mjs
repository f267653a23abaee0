// What brief.mjs and score.mjs share: the round to work on, and a home folder that is not the user's.
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { rounds } from "./corpus.mjs";

export function roundArgument() {
  if (process.argv.length === 3 && rounds.includes(process.argv[2])) return process.argv[2];
  console.error(`Give the round: ${rounds.join(" or ")}.`);
  process.exit(2);
}

export function useScratchHome() {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "first-try-home-")));
  for (const name of Object.keys(process.env)) if (/^(XDG_|GIT_)/.test(name)) delete process.env[name];
  process.env.HOME = home;
  process.on("exit", () => rmSync(home, { recursive: true, force: true }));
  return home;
}
