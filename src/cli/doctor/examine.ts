import { openProject } from "../../core/project.js";
import type { Finding } from "./finding.js";
import { checkLanguageServers } from "./language-servers.js";
import { checkPlugin } from "./plugin.js";
import { checkPrograms } from "./programs.js";
import { checkSkills } from "./skills.js";
import { checkUnhonoured } from "./unhonoured.js";
import { checkView } from "./view.js";

export async function examine(folder: string): Promise<Finding[]> {
  const project = openProject(folder);
  const { directory } = project;
  return (
    await Promise.all([
      checkPrograms(),
      checkPlugin(directory),
      checkSkills(directory),
      checkUnhonoured(directory),
      checkLanguageServers(project),
      checkView(directory),
    ])
  ).flat();
}
