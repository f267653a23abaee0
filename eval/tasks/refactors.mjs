// Changes to zod's source that plain replacing gets wrong. Each ends with the project's type check.
import { rmSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { jsonText } from "../../test/first-try/lists.mjs";
import { bash, grep, linesIn, matchesIn, oneCommand, oneScript, quietNpm, replaceAll, suiteTime } from "./tools.mjs";

/** Leaves out zod's tests and benchmarks, whose packages are not there. */
function addTypeCheck(project) {
  for (const name of project.files(/\/(tests|benchmarks)\//)) rmSync(project.path(name));
  for (const name of ["typescript", `@typescript/typescript-${process.platform}-${process.arch}`]) {
    project.copyPackage(name, `node_modules/${name}`);
  }
  const compilerOptions = { strict: true, module: "nodenext", target: "es2022", noEmit: true, types: [] };
  project.put({
    ...quietNpm,
    ".gitignore": "node_modules\n",
    "package.json": jsonText({ type: "module", scripts: { check: "node node_modules/typescript/bin/tsc" } }),
    "tsconfig.json": jsonText({ compilerOptions, include: ["src"] }),
  });
}

const inZod = { tree: "zod", setup: addTypeCheck };
const thenCheck = "Then run `npm run check`, and return true if it passes.";
const check = "npm run check; echo $?";
const passed = (output) => linesIn(output).at(-1) === "0";
const checkInScript = 'return (await bash("npm run check")).ok;';

/** Calls of one turn run at once, so the check has a turn of its own. */
function* editThenCheck(edits) {
  const distinct = new Map(edits.map((edit) => [JSON.stringify(edit), edit]));
  yield [...distinct.values()];
  const [output] = yield [bash(check)];
  return passed(output);
}

/** How a reader tells the registry's `add` from a Set's in a line of search results. */
const registryAdd = /\b\w*reg(istry)?\.add\(|^ {2}add</i;
const hitIn = (line) => /^(?<file>.*?):(?<line>\d+):(?<text>.*)/.exec(line).groups;
const renameAndList = String.raw`
      const { remaining } = await code.rename("$ZodRegistry.add", "store", { file: "src/v4/core/registries.ts" });
      const left = remaining.filter((m) => /\.add\b/.test(m.content)).map((m) => m.file + ":" + m.line + ":" + m.content.trim());
      return { ok: (await bash("npm run check")).ok, left };`;

const declaring = "src/v4/core/to-json-schema.ts";
const parameter = "_params: ProcessParams = { path: [], schemaPath: [] }";
const options = "{ params: _params = { path: [], schemaPath: [] } }: { params?: ProcessParams } = {}";
const threeArguments = /(processSchema\([^,()]+, [^,()]+, )(\w+|\{.*?\n *\})\)/gs;
const wrapped = (text) => text.replace(threeArguments, "$1{ params: $2 })");

const [oldHome, newHome] = ["src/v4/core/schemas.ts", "src/v4/core/types/schemas.ts"];
const asImported = (file) => file.replace(/\.ts$/, ".js");

/** What a relative specifier in `file`, which is named as before the move, must be after it. */
function mended(specifier, file) {
  const target = join(dirname(file), specifier);
  if (file !== oldHome && target !== asImported(oldHome)) return specifier;
  const [from, to] = file === oldHome ? [newHome, target] : [file, asImported(newHome)];
  return relative(dirname(from), to).replace(/^(?!\.)/, "./");
}

export default [
  {
    ...inZod,
    id: "rename-namesakes",
    prompt: `Rename the method \`add\` of the class \`$ZodRegistry\` (src/v4/core/registries.ts) to \`store\`, with all its
      uses. Whatever else is called \`add\` keeps its name. ${thenCheck}`,
    expected: (project) => ({
      changes: project.rewritten(/^src\/v4\//, (text) =>
        text.replace(/(?<=\b(reg|globalRegistry|ctx\.registry)\.)add\b|(?<=^ {2})add(?=<S )/gm, "store"),
      ),
      value: true,
    }),
    *native() {
      const [found] = yield [grep(String.raw`\badd\b`, { path: "src" })];
      return yield* editThenCheck(
        matchesIn(found).flatMap(({ file, text }) => {
          const use = registryAdd.exec(text)?.[0];
          return use ? replaceAll(file, use, use.replace("add", "store")) : [];
        }),
      );
    },
    // Nothing in the prompt tells what the registries are called where they are used, so it looks first.
    *bash() {
      const [found] = yield [bash(String.raw`git grep -nE '\badd[(<]' src`)];
      const uses = linesIn(found)
        .map(hitIn)
        .filter(({ text }) => registryAdd.test(text));
      const edits = uses.map(({ file, line }) => String.raw`perl -pi -e 's/\badd\b/store/ if $. == ${line}' ${file}`);
      const [output] = yield [bash([...edits, check].join("\n"))];
      return passed(output);
    },
    // One use is through `any`. Neither the language server nor the type check sees it, so it takes a second script.
    *codeMode() {
      const { ok, left } = yield* oneScript(renameAndList, suiteTime)();
      const missed = left.map(hitIn).filter(({ text }) => registryAdd.test(text));
      if (missed.length === 0) return ok;
      const edits = missed.map(({ file, text }) => {
        const [use] = registryAdd.exec(text);
        return `await edit("${file}", "${use}", "${use.replace("add", "store")}");`;
      });
      return yield* oneScript([...edits, checkInScript].join("\n"), suiteTime)();
    },
  },
  {
    ...inZod,
    id: "change-signature",
    prompt: `Give \`processSchema\` (${declaring}) an options object. In its declaration, \`${parameter}\`
      becomes \`${options}\`. Each call \`processSchema(A, B, C)\` becomes \`processSchema(A, B, { params: C })\`, with the
      text of C as it is, also where it spans lines. Calls with two arguments stay. ${thenCheck}`,
    expected: (project) => ({
      changes: project.rewritten(/^src\//, (text, file) =>
        wrapped(file === declaring ? text.replace(parameter, options) : text),
      ),
      value: true,
    }),
    *native(root) {
      // The grep tool shows no lines after a match, so it would take a turn of reads as well.
      const [found] = yield [bash("git grep --heading -A4 'processSchema(' src")];
      const edits = found.split(/^(?=src\/\S+$)/m).flatMap((part) => {
        const file = join(root, linesIn(part)[0]);
        return (part.match(threeArguments) ?? []).map((call) => replaceAll(file, call, wrapped(call)));
      });
      return yield* editThenCheck([replaceAll(join(root, declaring), parameter, options), ...edits]);
    },
    // A pattern that balances brackets needs no look at the calls.
    bash: oneCommand(
      String.raw`
      old='${parameter}' new='${options}' perl -pi -e 's/\Q$ENV{old}/$ENV{new}/' ${declaring}
      perl -0pi -e '
        s/(?<!function )\bprocessSchema\((?&arg),(?&arg),\s*\K((?&arg))(?=\))(?(DEFINE)(?<arg>(?:[^][(){},]++|[[({](?:(?&arg)|,)*+[])}])++))/{ params: $1 }/g
      ' $(git grep -lw processSchema src); ${check}`,
      passed,
    ),
    codeMode: oneScript(
      `
      await code.replace("processSchema($A, $B, $C)", "processSchema($A, $B, { params: $C })");
      await edit("${declaring}", "${parameter}", "${options}");
      ${checkInScript}`,
      suiteTime,
    ),
  },
  {
    ...inZod,
    id: "move-with-imports",
    prompt: `Move ${oldHome} to ${newHome} (the folder is new), and mend its imports and all imports of it. They are
      relative and end in .js; keep that, and use the shortest path. Other folders have a schemas.ts of their own. Leave
      comments as they are, and stage nothing. ${thenCheck}`,
    expected(project) {
      const { [oldHome]: moved, ...importers } = project.rewritten(/^src\//, (text, file) =>
        text.replace(/(?<=^[^/\n]*")\.\.?\/[^"]*\.js(?=")/gm, (specifier) => mended(specifier, file)),
      );
      return { changes: { ...importers, [oldHome]: null, [newHome]: moved }, value: true };
    },
    *native(root) {
      const [importers, own] = yield [
        grep(String.raw`/schemas\.js"`, { path: "src" }),
        bash(`mkdir ${dirname(newHome)} && mv ${oldHome} ${newHome} && grep '"\\.\\.\\?/' ${newHome}`),
      ];
      const lines = [
        ...matchesIn(importers).map(({ file, text }) => ({ file: relative(root, file), text })),
        ...linesIn(own).map((text) => ({ file: oldHome, text })),
      ];
      return yield* editThenCheck(
        lines.flatMap(({ file, text }) => {
          if (text.startsWith("//")) return [];
          const [, specifier] = /"(\..*?)"/.exec(text);
          const next = mended(specifier, file);
          // All of the moved file's imports of its old neighbours take one edit.
          if (file === oldHome && specifier.startsWith("./")) return replaceAll(join(root, newHome), '"./', '"../');
          // A comment may have the same specifier, so the edit takes the whole line.
          return next === specifier ? [] : replaceAll(join(root, file), text, text.replace(specifier, next));
        }),
      );
    },
    // Resolving each path needs no look at the imports.
    bash: oneCommand(
      String.raw`
      mkdir ${dirname(newHome)} && mv ${oldHome} ${newHome}
      perl -pi -e 's#^[^/"]*"\K\.(\.?)/#$2 ? "../../" : "../"#ge' ${newHome}
      node -e 'for (const f of process.argv.slice(1)) fs.writeFileSync(f, fs.readFileSync(f, "utf8").replace(/(?<=^[^/\n]*")\.[^"]*schemas\.js/gm, (s) =>
        path.join(f, "..", s) === "${asImported(oldHome)}" ? path.relative(path.dirname(f), "${asImported(newHome)}").replace(/^(?!\.)/, "./") : s))' $(git grep -l '/schemas\.js' src)
      ${check}`,
      passed,
    ),
    codeMode: oneScript(
      `
      await code.move("${oldHome}", "${newHome}");
      ${checkInScript}`,
      suiteTime,
    ),
  },
];
