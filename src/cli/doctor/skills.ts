import { readFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import glob from "fast-glob";
import { realOrNothing } from "../../core/files.js";
import { homeFolder } from "../../core/home.js";
import { ancestorsOf } from "../../core/paths.js";
import { ignoring } from "../../core/trace.js";
import { globalConfigFolder } from "../../plugin/opencode/config-files.js";
import { skillFile, skillName } from "../../plugin/opencode/skill.js";
import type { Finding } from "./finding.js";

const places = [".opencode/skill", ".opencode/skills", ".claude/skills", ".agents/skills"];
const nameLine = new RegExp(`^name:\\s*["']?${skillName}["']?\\s*$`, "m");

/** OpenCode 1 knows a skill by the name in its header, and version 2 by its folder. */
async function hasOurName(file: string): Promise<boolean> {
  if (basename(dirname(file)) === skillName) return true;
  return nameLine.test((await readFile(file, "utf8").catch(ignoring(`reading ${file}`))) ?? "");
}

export async function checkSkills(directory: string): Promise<Finding[]> {
  const roots = [...new Set([...ancestorsOf(directory), homeFolder()])];
  const folders = [
    ...roots.flatMap((root) => places.map((place) => join(root, place))),
    ...["skill", "skills"].map((place) => join(globalConfigFolder(), place)),
  ];
  const findings: Finding[] = [];
  for (const cwd of folders) {
    for (const file of await glob("**/SKILL.md", { cwd, absolute: true, dot: true, deep: 5, suppressErrors: true })) {
      if (realOrNothing(file) === skillFile || !(await hasOurName(file))) continue;
      const detail = `${file} can hide the bundled "${skillName}" skill`;
      findings.push({ check: "skill", status: "warning", detail, remedy: "Rename or remove that skill." });
    }
  }
  return findings.length > 0
    ? findings
    : [{ check: "skill", status: "ok", detail: `no other skill is named "${skillName}"` }];
}
