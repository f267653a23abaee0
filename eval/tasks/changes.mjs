import { dirname, relative } from "node:path";
import { borrow } from "./borrow.mjs";
import { bash, filesIn, grep, linesIn, matchesIn, oneCommand, oneScript, replaceAll } from "./tools.mjs";

const limit = ["const MAX_LENGTH = 256", "const MAX_LENGTH = 512"];
const smoke = bash("node smoke.js; echo $?");

export default [
  {
    id: "small-edit",
    tree: "semver",
    prompt: `In internal/constants.js change \`${limit[0]}\` to \`${limit[1]}\`. Return true when it is done.`,
    expected: (project) => ({
      changes: project.rewritten(/^internal\/constants\.js$/, (text) => text.replace(...limit)),
      value: true,
    }),
    *native(root) {
      const [output] = yield [replaceAll(`${root}/internal/constants.js`, ...limit)];
      return /successfully|^Edited /.test(output);
    },
    bash: oneCommand(
      `perl -pi -e 's/${limit[0]}/${limit[1]}/' internal/constants.js && grep -c '${limit[1]}' internal/constants.js`,
      (output) => Number(output) === 1,
    ),
    codeMode: oneScript(`
      await edit("internal/constants.js", "${limit[0]}", "${limit[1]}");
      return true;`),
  },
  {
    id: "rename-across-files",
    tree: "execa",
    prompt:
      "Rename the identifier `verboseInfo` to `logContext` everywhere in lib/. Return the number of files changed.",
    expected(project) {
      const changes = project.rewritten(/^lib\//, (text) => text.replace(/\bverboseInfo\b/g, "logContext"));
      return { changes, value: Object.keys(changes).length };
    },
    *native() {
      const [found] = yield [grep("verboseInfo", { path: "lib" })];
      const edited = yield filesIn(found).map((file) => replaceAll(file, "verboseInfo", "logContext"));
      return edited.length;
    },
    bash: oneCommand(String.raw`
      files=$(git grep -lw verboseInfo lib) && perl -pi -e 's/\bverboseInfo\b/logContext/g' $files && echo "$files" | wc -l`),
    codeMode: oneScript(String.raw`
      const word = /\bverboseInfo\b/g;
      const files = new Set((await grep(word, { path: "lib" })).map((m) => m.file));
      for (const file of files) await edit(file, word, "logContext");
      return files.size;`),
  },
  {
    ...borrow("move-module"),
    *native(root) {
      const [found] = yield [
        grep(String.raw`require\('\..*/debug'\)`, { include: "*.js" }),
        bash("mkdir -p support/log && mv internal/debug.js support/log/"),
      ];
      const matches = matchesIn(found);
      yield matches.map(({ file, text }) =>
        replaceAll(file, /'.*'/.exec(text)[0], `'${relative(dirname(file), `${root}/support/log/debug`)}'`),
      );
      return matches.map(({ file }) => relative(root, file));
    },
    bash: oneCommand(
      String.raw`
      mkdir -p support/log && mv internal/debug.js support/log/
      for f in $(git grep -lE "require\('\.[^']*/debug'\)" -- '*.js'); do
        up=$(echo "$f" | sed -E 's#[^/]+/#../#g; s#[^/]+$##; s#^$#./#')
        perl -pi -e "s#require\('\.[^']*/debug'\)#require('$up""support/log/debug')#" "$f" && echo "$f"
      done`,
      linesIn,
    ),
    codeMode: oneScript(String.raw`
      await fs.move("internal/debug.js", "support/log/debug.js");
      const old = /require\('\.[^']*\/debug'\)/;
      const files = (await grep(old, { glob: "**/*.js" })).map((m) => m.file);
      for (const file of files) {
        const to = path.relative(path.dirname(file), "support/log/debug").replace(/^(?!\.)/, "./");
        await edit(file, old, "require('" + to + "')");
      }
      return files;`),
  },
  {
    ...borrow("keep-if-green"),
    *native() {
      const [limits, ...options] = yield [
        grep("MAX_LENGTH", { path: "internal" }),
        grep("parseOptions", { path: "internal" }),
        grep("parseOptions", { path: "classes" }),
      ];
      const rename = (found, from, to) => filesIn(found).map((file) => replaceAll(file, from, to));
      const passed = ([output]) => linesIn(output).at(-1) === "0";
      // Calls of one turn run at once, so a test cannot share a turn with the edits that it tests.
      yield rename(limits, "MAX_LENGTH", "MAX_CHARS");
      const limitKept = passed(yield [smoke]);
      yield [
        ...(limitKept ? [] : rename(limits, "MAX_CHARS", "MAX_LENGTH")),
        ...rename(options.join("\n"), "parseOptions", "readOptions"),
      ];
      const optionsKept = passed(yield [smoke]);
      if (!optionsKept) yield rename(options.join("\n"), "readOptions", "parseOptions");
      return { limit: limitKept, options: optionsKept };
    },
    bash: oneCommand(String.raw`
      try() {
        from=$1 to=$2; shift 2; saved=$(mktemp); tar -cf "$saved" "$@"
        perl -pi -e "s/\b$from\b/$to/g" "$@"
        if node smoke.js >/dev/null 2>&1; then echo true; else tar -xf "$saved"; echo false; fi; rm "$saved"
      }
      echo "{\"limit\":$(try MAX_LENGTH MAX_CHARS internal/*.js),\"options\":$(try parseOptions readOptions {internal,classes}/*.js)}"`),
    codeMode: oneScript(String.raw`
      const attempt = (word, to, glob) => fs.transaction(async () => {
        for (const file of new Set((await grep(word, { glob })).map((m) => m.file))) await edit(file, word, to);
        await bash("node smoke.js");
      }).then(() => true, () => false);
      return {
        limit: await attempt(/\bMAX_LENGTH\b/g, "MAX_CHARS", "internal/*.js"),
        options: await attempt(/\bparseOptions\b/g, "readOptions", "{internal,classes}/*.js"),
      };`),
  },
];
