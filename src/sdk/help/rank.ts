/** Scripts that put no spaces between words. */
const unspaced = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}ー]+/gu;
const segmentsOf = (run: string): Intl.Segments => new Intl.Segmenter(undefined, { granularity: "word" }).segment(run);

/** "listIssues", "list_issue" and "List the issues" share their words. */
function wordsOf(text: string): Set<string> {
  const words = text
    .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
    .toLowerCase()
    .replace(unspaced, (run) => Array.from(segmentsOf(run), ({ segment }) => ` ${segment} `).join(""))
    .match(/[\p{L}\p{N}]+/gu);
  return new Set(words?.map((word) => word.replace(/(?<=...)(ies|ing|ed|es|e|(?<![aeou])y|(?<!s)s)$/, "")));
}

/** Those that have any of the query's words, best first. A rare word counts for more, and so does one in the name. */
export function rank<Item extends { name: string; description: string }>(items: Item[], query: string): Item[] {
  const scored = items.map((item) => ({ item, name: wordsOf(item.name), text: wordsOf(item.description), score: 0 }));
  for (const word of wordsOf(query)) {
    const hits = scored.filter(({ name, text }) => name.has(word) || text.has(word));
    const rarity = Math.log(1 + items.length / hits.length);
    for (const hit of hits) hit.score += rarity * (hit.name.has(word) ? 3 + 1 / hit.name.size : 1);
  }
  return scored
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ item }) => item);
}
