// Real packages to refactor, each with its own checks. `check` gives what fails, and how many tests pass.
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../../../support/machine.js";
import { folder } from "../../../support/project.js";
import { install, pyright } from "./projects.js";

const modules = join(packageRoot, "node_modules");
const runIn = (cwd, program, ...args) => spawnSync(program, args, { cwd, encoding: "utf8", timeout: 200_000 });

/** Zod's version 3. Its tests are a project of their own, and import it by the package's name. */
export const zod = {
  needs: [],
  options: { sandbox: { allowRead: [modules] } },
  sources: "src",

  plant() {
    const compilerOptions = { strict: true, noEmit: true, module: "nodenext", skipLibCheck: true, types: ["node"] };
    const root = folder({
      ".gitignore": "node_modules\n",
      "package.json": JSON.stringify({ name: "zod", type: "module", exports: { "./v3": "./src/v3/index.ts" } }),
      "tsconfig.json": JSON.stringify({ compilerOptions, include: ["src"], exclude: ["src/v3/tests"] }),
      "src/v3/tests/tsconfig.json": JSON.stringify({ compilerOptions }),
    });
    // These need packages that zod does not bring.
    const filter = (path) => !/benchmarks|(language-server|standard-schema).*\.(test|source)\.ts$/.test(path);
    cpSync(join(modules, "zod/src/v3"), join(root, "src/v3"), { recursive: true, filter });
    mkdirSync(join(root, "node_modules"));
    for (const name of ["vitest", "@types"]) symlinkSync(join(modules, name), join(root, "node_modules", name));
    return root;
  },

  check(root) {
    const failures = [];
    for (const project of [".", "src/v3/tests"]) {
      const { status, stdout } = runIn(root, join(modules, ".bin/tsc"), "-p", project);
      if (status !== 0) failures.push(...stdout.trim().split("\n"));
    }
    const flags = ["--no-isolate", "--pool=threads", "--maxWorkers=1", "--reporter=json"];
    const report = JSON.parse(runIn(root, join(modules, ".bin/vitest"), "run", ...flags).stdout);
    for (const { name, status } of report.testResults) if (status !== "passed") failures.push(name);
    return { failures, passed: report.numPassedTests };
  },
};

const debianSimplejson = "/usr/lib/python3/dist-packages/simplejson";

/** Debian's simplejson, less its optional C module, whose source Debian does not ship. */
export const simplejson = {
  needs: [debianSimplejson, pyright],
  options: {},
  sources: "simplejson",

  plant() {
    const root = install(folder({ ".gitignore": "node_modules\n" }), "pyright");
    const filter = (path) => !/__pycache__|\.so$/.test(path);
    cpSync(debianSimplejson, join(root, "simplejson"), { recursive: true, filter });
    return root;
  },

  check(root) {
    const discover = ["-m", "unittest", "discover", "-v", "-s", "simplejson/tests", "-t", "."];
    const { status, stderr } = runIn(root, "/usr/bin/python3", "-B", ...discover);
    const failures = status === 0 ? [] : (stderr.match(/^\w*(Error|FAIL)\b.*/gm) ?? [stderr]);
    return { failures, passed: stderr.match(/ \.\.\. ok$/gm)?.length ?? 0 };
  },
};
