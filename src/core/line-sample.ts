// The few changed lines that a result shows. Lines with the same traits form a group, and rare traits come first.
import * as z from "zod/mini";
import type { Target } from "./paths.js";
import { inSlices } from "./queues.js";
import { natural, positive, text, word } from "./validate.js";

const shownRows = 12;
export const rowChars = 140;
export const traitChars = 60;
/** How many groups one call sends, and how many are kept before the middling ones are dropped. */
const sentGroups = 60;
const keptGroups = 1_000;

const row = z.optional(text.check(z.maxLength(rowChars + 20)));
const changedLine = z.strictObject({ file: word, line: positive, removed: row, added: row });
const groupSchema = z.strictObject({
  traits: z.array(text.check(z.maxLength(traitChars))).check(z.maxLength(8)),
  count: positive,
  examples: z.array(changedLine).check(z.maxLength(shownRows)),
});
export const sampleSchema = z.strictObject({
  total: natural,
  groups: z.array(groupSchema).check(z.maxLength(sentGroups)),
});

export type ChangedLine = z.output<typeof changedLine>;
type Group = z.output<typeof groupSchema>;
export type SentSample = z.output<typeof sampleSchema>;

/** Stays small however many lines it is given. */
export class LineSample {
  total = 0;
  #groups = new Map<string, Group>();

  add(traits: string[], example: ChangedLine): void {
    this.merge({ total: 1, groups: [{ traits, count: 1, examples: [example] }] });
  }

  merge({ total, groups }: SentSample): void {
    this.total += total;
    for (const { traits, count, examples } of groups) {
      const key = traits.join("\n");
      const group = this.#groups.get(key) ?? { traits, count: 0, examples: [] };
      group.count += count;
      group.examples.push(...examples.slice(0, shownRows - group.examples.length));
      this.#groups.set(key, group);
    }
    if (this.#groups.size <= keptGroups) return;
    this.#groups = new Map(this.#extremes(keptGroups / 2).map((group) => [group.traits.join("\n"), group]));
  }

  /** The most unusual first, whatever the order in which the calls ended. */
  #ranked(): Group[] {
    const counts = new Map<string, number>();
    for (const { traits, count } of this.#groups.values())
      for (const [index, trait] of traits.entries())
        counts.set(index + trait, (counts.get(index + trait) ?? 0) + count);
    const commonness = ({ traits }: Group): number =>
      traits.reduce((sum, trait, index) => sum + Math.log(counts.get(index + trait) ?? 1), 0);
    return Array.from(this.#groups, ([key, group]) => ({ key, group, score: commonness(group) }))
      .sort((a, b) => a.score - b.score || (a.key < b.key ? -1 : 1))
      .map(({ group }) => group);
  }

  /** The usual groups are kept too, because they are what makes the others rare. */
  #extremes(most: number): Group[] {
    const ranked = this.#ranked();
    return ranked.length <= most ? ranked : [...ranked.slice(0, most / 2), ...ranked.slice(-most / 2)];
  }

  toSent(): SentSample {
    return { total: this.total, groups: this.#extremes(sentGroups) };
  }

  /** One line of each group, then a second of each, while there is room. */
  choose(isStanding: (line: ChangedLine) => boolean, maxRows: number): ChangedLine[] {
    const groups = this.#ranked().map(({ examples }) => examples.filter(isStanding));
    const chosen: ChangedLine[][] = groups.map(() => []);
    let rows = 0;
    for (let round = 0; round < shownRows; round++) {
      for (const [index, examples] of groups.entries()) {
        const line = examples[round];
        if (!line || rows >= Math.min(shownRows, maxRows)) continue;
        chosen[index]?.push(line);
        rows += line.added !== undefined && line.removed !== undefined ? 2 : 1;
      }
    }
    return chosen.flat();
  }
}

/** Names each line's file by its real path. Undefined where all of the targets are scratch files, which are not shown. */
export async function locateSample({ total, groups }: SentSample, targets: Target[]): Promise<SentSample | undefined> {
  const realPaths = new Map<string, string>();
  await inSlices(targets, ({ given, real, zone }) => {
    if (zone !== "scratch") realPaths.set(given, real);
  });
  if (realPaths.size === 0) return undefined;
  const locate = (line: ChangedLine): ChangedLine[] => {
    const file = realPaths.get(line.file);
    return file === undefined ? [] : [{ ...line, file }];
  };
  return { total, groups: groups.map((group) => ({ ...group, examples: group.examples.flatMap(locate) })) };
}
