/** How many bytes at the start, and how many at the end. */
export type Ends = [start: number, end: number];

/** How many of `length` places agree, found by halving, because comparing ranges is far faster than a loop. */
export function agreeing(length: number, isSame: (from: number, to: number) => boolean): number {
  let low = 0;
  for (let high = length; low < high; ) {
    const middle = Math.ceil((low + high) / 2);
    if (isSame(low, middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** What both begin and end with. The two parts do not overlap in either. */
export function sharedEnds(a: Buffer, b: Buffer): Ends {
  const shorter = Math.min(a.length, b.length);
  const start = agreeing(shorter, (from, to) => a.compare(b, from, to, from, to) === 0);
  const end = agreeing(
    shorter - start,
    (from, to) => a.compare(b, b.length - to, b.length - from, a.length - to, a.length - from) === 0,
  );
  return [start, end];
}
