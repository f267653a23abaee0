// Modules that a script imports. Installed packages load as they are; other files are bundled, each through the gate.

import { isUtf8 } from "node:buffer";
import { isBuiltin } from "node:module";
import { basename, dirname, extname, isAbsolute, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Loader, Message, OnLoadResult, Plugin } from "esbuild";
import { decode, encodingOf } from "../../core/encoding.js";
import { CodeModeError } from "../../core/errors.js";
import { isInside, shownPath } from "../../core/paths.js";
import { jobPackages } from "../../jobs/scripts/packages.js";
import type { Call } from "../../sdk/handler.js";
import type { InputOf, OutputOf } from "../../sdk/operation.js";
import type { runtimeOperations } from "../operations.js";
import type { EsbuildShare } from "./esbuild.js";
import { rewrite } from "./rewrite.js";
import { readTsconfig } from "./tsconfig.js";

type Load = typeof runtimeOperations.loadModule;
type Loading = Pick<Call, "project" | "workspace" | "access" | "jobs" | "session">;

const loaders: Record<string, Loader> = {
  ts: "ts",
  mts: "ts",
  cts: "ts",
  tsx: "tsx",
  js: "js",
  mjs: "js",
  cjs: "js",
  jsx: "jsx",
  json: "json",
};
const define = { "import.meta": "$file", __dirname: "$file.dirname", __filename: "$file.filename" };
const notPackages = /^(@?(opencode-)?code-?mode(\/.*)?|@?sdk|.*\/sdk|bash|shell|search|git|glob|zx|state|tools)$/;

/** The folders that the runner sees, and those of them that hold installed packages. */
interface OpenFolders {
  all: string[];
  installed: string[];
}

const isAmong = (path: string, folders: string[]): boolean => folders.some((folder) => isInside(path, folder));

/** `notUtf8` gains the file if some of its bytes could not be decoded. */
async function loadFile(call: Loading, path: string, open: OpenFolders, notUtf8: string[]): Promise<OnLoadResult> {
  const target = call.workspace.layout.locate(path, "read", true);
  // Installed packages are open to a script whether it loads them itself or they come this way.
  const isInstalled = isAmong(target.real, open.installed);
  const loader = loaders[extname(path).slice(1)] ?? "text";
  // A linked package is someone's work, so only its modules are as open.
  const isLinked = target.zone === "outside" && loader !== "text" && isAmong(target.real, open.all);
  if (call.access.hidesPackages || !(isInstalled || isLinked)) await call.access.read([target]);
  const data = await call.workspace.read(target);
  const encoding = encodingOf(data);
  if (!isInstalled && encoding.name === "utf8" && !isUtf8(data)) notUtf8.push(shownPath(call.project, target.real));
  const text = decode(data, encoding);
  if (loader === "json" || loader === "text") return { contents: text, loader };
  const meta = JSON.stringify({ url: pathToFileURL(path).href, filename: path, dirname: dirname(path) });
  return { contents: `var $file = ${meta};${text.startsWith("#!") ? "//" : ""}${text}`, loader };
}

function notFound(specifier: string, withheld?: string): CodeModeError {
  if (withheld && !/^[./]/.test(specifier)) {
    const hint = `If it is a path alias, import the file by its path: the read rules keep ${withheld} closed.`;
    return new CodeModeError("ENOENT", "no such module.", `${hint} If it is a package, use scripts.install().`);
  }
  const hint = /^[./]/.test(specifier)
    ? "A relative path starts at `directory`."
    : notPackages.test(specifier)
      ? "The SDK needs no import: read, write, edit, glob, grep, bash, fs and git are globals."
      : `Install it first: await scripts.install({ ${JSON.stringify(/^(@[^/]+\/)?[^/]*/.exec(specifier)?.[0])}: "latest" }), then await import() it.`;
  return new CodeModeError("ENOENT", "no such module.", hint);
}

/** `packages` are the folders whose modules the runner can load for itself. `scriptFolder` is where the script is saved. */
export async function loadModule(
  esbuild: EsbuildShare,
  call: Loading,
  packages: string[],
  { specifier, kind }: InputOf<Load>,
  scriptFolder?: string,
): Promise<OutputOf<Load>> {
  const { project } = call;
  const named = specifier.startsWith("file:") ? fileURLToPath(specifier) : specifier;
  const entry = isAbsolute(named) ? call.workspace.layout.locate(named, "read", false).real : named;
  const isPackageFile = (path: string): boolean =>
    /\.([cm]?js|node)$/.test(path) && path.includes("/node_modules/") && isAmong(path, packages);
  const job = jobPackages(call.jobs.peek(call.session));
  const installed = [...packages.filter((folder) => basename(folder) === "node_modules"), ...(job ? [job.folder] : [])];
  const isRelative = /^\.\.?(\/|$)/.test(entry);
  const entryFolder = isRelative || isAbsolute(entry) ? dirname(resolve(project.directory, entry)) : project.directory;
  const tsconfig = call.access.seesProject ? undefined : await readTsconfig(call, entryFolder);
  let found = "";
  let refusal: unknown;
  const notUtf8: string[] = [];

  const gate: Plugin = {
    name: "gate",
    setup(build) {
      build.onResolve({ filter: /./ }, async ({ path, importer, pluginData, kind: how, resolveDir }) => {
        if (pluginData) return undefined;
        if (isBuiltin(path)) return { path, external: true };
        const isEntry = importer === "<stdin>";
        // What the job asked for comes before the project's version, but only for the script's own imports.
        const from = isEntry && job?.declares(path) ? job.root : resolveDir;
        const resolved = await build.resolve(path, { kind: how, resolveDir: from, importer, pluginData: true });
        if (isEntry) found = resolved.path;
        // A package may be optional, so its absence is an error only if the import is reached.
        if (resolved.errors.length > 0) return path.startsWith(".") && !isEntry ? undefined : { path, external: true };
        if (isPackageFile(resolved.path)) return { path: resolved.path, external: true };
        // Only a file that esbuild resolves for itself is compiled by its tsconfig.json.
        return from === resolveDir ? undefined : { path: resolved.path };
      });
      build.onLoad({ filter: /./ }, ({ path }) =>
        loadFile(call, path, { installed, all: packages }, notUtf8).catch((error) => {
          refusal ??= error;
          throw error;
        }),
      );
    },
  };
  const name = JSON.stringify(entry);
  const contents =
    kind === "import"
      ? `import * as module from ${name}; export default module;`
      : `module.exports = require(${name});`;
  const { outputFiles } = await esbuild.api
    .build({
      stdin: { contents, resolveDir: project.directory },
      absWorkingDir: project.directory,
      ...{
        bundle: true,
        write: false,
        platform: "node",
        target: "node20",
        logLevel: "silent",
        charset: "utf8",
        define,
      },
      format: kind === "import" ? "esm" : "cjs",
      conditions: [],
      plugins: [gate],
      tsconfigRaw: tsconfig && { compilerOptions: tsconfig.compilerOptions },
    })
    .catch(({ errors, message }: Error & { errors?: Message[] }) => {
      const { text = message, location } = errors?.[0] ?? {};
      const where = location && shownPath(project, call.workspace.layout.locate(location.file, "read", false).real);
      throw (
        refusal ??
        new CodeModeError(
          "SCRIPT",
          `${where ? `${where}:${location.line}: ` : ""}${text}`,
          "Correct the imported file.",
        )
      );
    });
  if (!found && isRelative && scriptFolder)
    return loadModule(esbuild, call, packages, { specifier: resolve(scriptFolder, entry), kind });
  if (!found) throw notFound(specifier, tsconfig?.withheld && shownPath(project, tsconfig.withheld));
  if (isPackageFile(found)) return { path: found };
  const bundled = outputFiles[0]?.text ?? "";
  // Such bytes do no harm in a comment, and the bundle has no comments.
  if (notUtf8.length > 0 && /\ufffd|\\uFFFD/.test(bundled))
    throw new CodeModeError(
      "EILSEQ",
      `${notUtf8.join(", ")} is not UTF-8.`,
      "Save it as UTF-8, or read() it with its encoding.",
    );
  const { body } = rewrite(bundled, kind === "import" ? "bundle" : "commonjs");
  return {
    path: found,
    data: Buffer.from(
      kind === "import" ? `(async () => {"use strict";${body}\n})` : `((module, exports) => {${body}\n})`,
    ),
  };
}
