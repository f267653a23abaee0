import { installView } from "../plugin/opencode/install-view.js";
import { versionOf } from "./doctor/programs.js";

/** Undefined stands for an OpenCode that is not on PATH, which may be version 1. */
export const needsViewEntry = (version: string | undefined): boolean => version?.startsWith("1.") ?? true;

/** Version 2 would copy an entry that it has no need of into its own settings, where it would outlive this copy. */
export async function setUpView(spec: string, directory?: string): Promise<string> {
  const version = await versionOf("opencode");
  return needsViewEntry(version) ? installView(spec, directory) : `OpenCode ${version} finds the view by itself.`;
}
