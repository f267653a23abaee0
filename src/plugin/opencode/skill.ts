import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { packageRoot } from "../../sandbox/runtime.js";

export const skillName = "code-mode";
export const skillsFolder = join(packageRoot, "skills");
export const skillFile = join(skillsFolder, skillName, "SKILL.md");

export interface Skill {
  id: string;
  name: string;
  description?: string;
  path: string;
  content: string;
}

/** OpenCode 2 takes a plugin's skill as a value, where version 1 takes its folder. */
export async function readSkill(): Promise<Skill> {
  const text = await readFile(skillFile, "utf8");
  const description = /^description: (.+)$/m.exec(text)?.[1];
  return {
    id: skillName,
    name: skillName,
    description,
    path: skillFile,
    content: text.replace(/^---.*?^---\s*/ms, ""),
  };
}
