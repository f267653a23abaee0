// esbuild reads a project's tsconfig.json without asking the gate. Where reads are restricted, it is given this instead.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import type { TsconfigRaw } from "esbuild";
import { parse } from "jsonc-parser";
import { ancestorsOf, isInside } from "../../core/paths.js";
import { attempt } from "../../core/trace.js";
import type { Call } from "../../sdk/handler.js";

type Reading = Pick<Call, "project" | "workspace" | "access">;
type CompilerOptions = NonNullable<TsconfigRaw["compilerOptions"]>;

export interface Tsconfig {
  compilerOptions: CompilerOptions;
  /** A file of it that the rules do not allow to be read without asking. */
  withheld?: string;
}

const mostFiles = 20;

function extendedFile(file: string, name: string): string | undefined {
  const { resolve: find } = createRequire(file);
  return [name, `${name}.json`, `${name}/tsconfig.json`]
    .map((each) => attempt("finding what a tsconfig.json extends", () => find(each)))
    .find((found) => found?.endsWith(".json"));
}

/** The nearest tsconfig.json to `folder`, with all that it extends, as far as the read rules allow. */
export async function readTsconfig({ project, workspace, access }: Reading, folder: string): Promise<Tsconfig> {
  const found: Tsconfig = { compilerOptions: {} };
  let pathsFolder: string | undefined;
  let files = 0;

  async function add(file: string | undefined): Promise<void> {
    if (!file || ++files > mostFiles) return;
    const target = workspace.layout.locate(file, "read", true);
    if (!isInside(target.real, project.worktree) || !access.mayRead(target.real) || !access.mayRead(file)) {
      found.withheld = file;
      return;
    }
    const config = parse(new TextDecoder().decode(await workspace.read(target)));
    for (const name of [config?.extends].flat()) if (typeof name === "string") await add(extendedFile(file, name));
    const own: CompilerOptions = config?.compilerOptions ?? {};
    Object.assign(found.compilerOptions, own);
    if (typeof own.baseUrl === "string") found.compilerOptions.baseUrl = resolve(dirname(file), own.baseUrl);
    if (own.paths) pathsFolder = dirname(file);
  }

  const candidates = ancestorsOf(folder)
    .filter((each) => isInside(each, project.worktree))
    .flatMap((each) => [join(each, "tsconfig.json"), join(each, "jsconfig.json")]);
  await add(candidates.find(existsSync));
  // Without `baseUrl`, paths start at the file that has them, which esbuild no longer knows.
  const { baseUrl, paths } = found.compilerOptions;
  if (baseUrl === undefined && paths && pathsFolder) {
    const from = pathsFolder;
    const absolute = (places: string[]): string[] => [places].flat().map((place) => resolve(from, String(place)));
    found.compilerOptions.paths = Object.fromEntries(
      Object.entries(paths).map(([alias, places]) => [alias, absolute(places)]),
    );
  }
  return found;
}
