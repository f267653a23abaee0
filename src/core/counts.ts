// Lists that are compared by how often each item occurs in them.

/** The items that are left, in order, once each of `taken` has removed the first that equals it. */
export function without(items: string[], taken: string[]): string[] {
  const counts = new Map<string, number>();
  for (const item of taken) counts.set(item, (counts.get(item) ?? 0) + 1);
  const left: string[] = [];
  for (const item of items) {
    const count = counts.get(item) ?? 0;
    if (count === 0) left.push(item);
    else counts.set(item, count - 1);
  }
  return left;
}
