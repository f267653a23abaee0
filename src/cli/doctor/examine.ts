import { openProject } from "../../core/project.js";
import type { Finding } from "./finding.js";
import { checkPlugin } from "./plugin.js";
import { checkPrograms } from "./programs.js";
import { checkSkills } from "./skills.js";
import { checkUnhonoured } from "./unhonoured.js";
import { checkView } from "./view.js";

export async function examine(folder: string): Promise<Finding[]> {
  const { directory } = openProject(folder);
  return (
    await Promise.all([
      checkPrograms(),
      checkPlugin(directory),
      checkSkills(directory),
      checkUnhonoured(directory),
      checkView(directory),
    ])
  ).flat();
}
