// Models reach for these two all the time, and Node 20 lacks them.

type KeyOf = (item: unknown, index: number) => unknown;

function groupInMap(items: Iterable<unknown>, keyOf: KeyOf): Map<unknown, unknown[]> {
  const groups = new Map<unknown, unknown[]>();
  let index = 0;
  for (const item of items) {
    const key = keyOf(item, index++);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

function groupInObject(items: Iterable<unknown>, keyOf: KeyOf): object {
  const groups = groupInMap(items, (item, index) => {
    const key = keyOf(item, index);
    return typeof key === "symbol" ? key : String(key);
  });
  return Object.setPrototypeOf(Object.fromEntries(groups), null);
}

export function addGroupBy(): void {
  const asBuiltIn = { writable: true, configurable: true };
  if (!Object.hasOwn(Object, "groupBy"))
    Object.defineProperty(Object, "groupBy", { ...asBuiltIn, value: groupInObject });
  if (!Object.hasOwn(Map, "groupBy")) Object.defineProperty(Map, "groupBy", { ...asBuiltIn, value: groupInMap });
}
