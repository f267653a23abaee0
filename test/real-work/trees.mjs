// The real packages that tasks start from. `needs` is what has to be on the machine.
import { cpSync } from "node:fs";
import { trees as fromLockfile } from "../first-try/trees.mjs";

const simplejson = "/usr/lib/python3/dist-packages/simplejson";
const pflag = "/usr/share/gocode/src/github.com/spf13/pflag";
const isSource = (path) => !/__pycache__|\.so$/.test(path);

export const trees = {
  semver: { plant: fromLockfile.semver.plant, needs: [] },
  commander: { plant: fromLockfile.commander.plant, needs: [] },
  execa: { plant: fromLockfile.execa.plant, needs: [] },
  zod: {
    plant(project) {
      project.copyPackage("zod/src/v4", "src");
      const compilerOptions = { strict: true, module: "nodenext", target: "es2022", noEmit: true, types: [] };
      const config = { compilerOptions, include: ["src"], exclude: ["**/tests"] };
      project.put({ "package.json": '{ "type": "module" }\n', "tsconfig.json": `${JSON.stringify(config)}\n` });
    },
    needs: [],
  },
  simplejson: {
    plant(project) {
      cpSync(simplejson, project.path("simplejson"), { recursive: true, filter: isSource });
      project.put({ ".gitignore": "__pycache__\n" });
    },
    needs: [simplejson, "python3"],
  },
  pflag: { plant: (project) => cpSync(pflag, project.root, { recursive: true }), needs: [pflag, "go"] },
};
