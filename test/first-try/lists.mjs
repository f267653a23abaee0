export const range = (count) => Array.from({ length: count }, (_, index) => index);
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const objectOf = (items, entry) => Object.fromEntries(items.map(entry));
export const textOf = (lines, end = "\n") => lines.join(end) + end;
export const jsonText = (value) => `${JSON.stringify(value, null, 2)}\n`;

/** For each key, how many items have it, or the sum of their `amount`. */
export function tally(items, key = (item) => item, amount = () => 1) {
  const totals = {};
  for (const item of items) totals[key(item)] = (totals[key(item)] ?? 0) + amount(item);
  return totals;
}

/** The same made-up data on every run. */
export function seeded(seed) {
  let last = seed;
  const below = (limit) => {
    last = (last * 48_271) % 2_147_483_647;
    return last % limit;
  };
  return { below, pick: (items) => items[below(items.length)] };
}
