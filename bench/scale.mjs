// How a run's time and memory grow with ten times the work in ten times the files.
import { setTimeout as sleep } from "node:timers/promises";
import { fileBytes, nameOf, nextVersion, repository, versionOf } from "./fixture.mjs";
import { expectResult, median, timed } from "./measure.mjs";
import { descendants, peakMb } from "./processes.mjs";

const prelude = `const nameOf = ${nameOf};`;

/** For each size of project, the pattern for the first tenth of its files, which the edits change. */
const firstTenth = { 100: "d0/f?.ts", 1000: "d0/*", 10000: "d?/*", 100000: "d{?,??}/*" };

/** The old and the new text for an edit, as a script's arguments. */
function editArguments(root) {
  const old = versionOf(root, 0);
  return `"${old}", "${nextVersion(old)}"`;
}

/** `work` gives a script and its result, for a project of `files` files. The names are those of the smaller size. */
const cases = [
  {
    name: "One command among 10,000 files",
    work: () => ['(await bash("echo one")).stdout', "one\n"],
  },
  {
    name: "A fork of 10,000 files, made and discarded",
    work: () => ["await (await fork()).discard(); return 1", 1],
  },
  {
    name: "grep over 10,000 files",
    work: (files) => ['return (await grep("needle")).length', Math.ceil(files / 3)],
  },
  {
    name: "glob over 10,000 files",
    work: (files) => ['return (await glob("**/*.ts", { maxResults: Infinity })).length', files],
  },
  {
    name: "2,000 reads",
    work: (files) => [
      `${prelude}
      let total = 0;
      for (let n = 0; n < ${files / 5}; n++) total += (await read(nameOf(n))).length;
      return total`,
      (files / 5) * fileBytes,
    ],
  },
  {
    name: "100 commands",
    work: (files) => [
      `let text = "";
      for (let n = 0; n < ${files / 100}; n++) text += (await bash("echo " + (n % 10))).stdout;
      return text.length`,
      (files / 100) * 2,
    ],
  },
  {
    name: "1,000 edits in `Promise.all`",
    work: (files, root) => [
      `${prelude}
      const names = Array.from({ length: ${files / 10} }, (_, n) => nameOf(n));
      return (await Promise.all(names.map((name) => edit(name, ${editArguments(root)})))).length`,
      files / 10,
    ],
  },
  {
    name: "The same through `replace`",
    work: (files, root) => [
      `(await replace(${editArguments(root)}, { glob: "src/${firstTenth[files]}" })).files.length`,
      files / 10,
    ],
  },
];

async function measure(work, files, root, { open, isTiny }) {
  const codeMode = open(root, { timeout: 600_000 });
  const times = [];
  for (let round = 0; round < (isTiny ? 2 : 4); round++) {
    const [code, expected] = work(files, root);
    await sleep(isTiny ? 0 : 1000);
    const { ms, value } = await timed(() => codeMode.run(code));
    expectResult(value, expected);
    times.push(ms);
  }
  const memoryMb = Math.max(...descendants().map(({ pid }) => peakMb(pid)));
  await codeMode.dispose();
  // The first round only warms the host.
  return { ms: median(times.slice(1)), memoryMb };
}

export async function scale(settings) {
  const files = settings.isTiny ? 100 : 10_000;
  const smallRoot = repository(files);
  const largeRoot = repository(10 * files);
  const rows = [];
  for (const { name, work } of cases) {
    const small = await measure(work, files, smallRoot, settings);
    const large = await measure(work, 10 * files, largeRoot, settings);
    rows.push({ name, small, large });
  }
  return rows;
}
