// The parts of JavaScript that a model knows, and an older Node does not.

/** What V8's message names, the first Node that has it, and what to write before that. */
const newer: [callee: RegExp, since: number, instead: string][] = [
  [/^Array\.fromAsync$/, 22, "Collect the items with for await."],
  [/^Promise\.withResolvers$/, 22, "Use new Promise()."],
  [
    /\.(union|intersection|difference|symmetricDifference|is(Subset|Superset)Of|isDisjointFrom)$/,
    22,
    "Use [...a].filter((x) => b.has(x)) and the like.",
  ],
  [
    /^Iterator$|\.(keys|values|entries|matchAll)\(\.\.\.\)\.(map|filter|flatMap|reduce|forEach|some|every|find|take|drop|toArray)$/,
    22,
    "Spread the iterator into an array first.",
  ],
  [/^Promise\.try$/, 23, "Use an async function."],
  [/^RegExp\.escape$/, 24, 'Use text.replace(/[^\\w\\s]/g, "\\\\$&").'],
];

/** A script runs on the host's own runtime. */
export function newerBuiltInHint(message: string): string | undefined {
  const { bun, node } = process.versions;
  const callee = /^(.{1,500}?) is not (a function|defined)/.exec(message)?.[1] ?? "";
  const found = newer.find(([pattern, since]) => pattern.test(callee) && Number.parseInt(node, 10) < since);
  return found && !bun ? `That needs Node ${found[1]}, and scripts run on Node ${node}. ${found[2]}` : undefined;
}
