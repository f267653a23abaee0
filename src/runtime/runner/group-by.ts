// Models reach for these two all the time, and Node 20 lacks them.

import { groupBy } from "../../core/groups.js";

type KeyOf = (item: unknown, index: number) => unknown;

function groupInObject(items: Iterable<unknown>, keyOf: KeyOf): object {
  const groups = groupBy(items, (item, index) => {
    const key = keyOf(item, index);
    return typeof key === "symbol" ? key : String(key);
  });
  return Object.setPrototypeOf(Object.fromEntries(groups), null);
}

export function addGroupBy(): void {
  const asBuiltIn = { writable: true, configurable: true };
  if (!Object.hasOwn(Object, "groupBy"))
    Object.defineProperty(Object, "groupBy", { ...asBuiltIn, value: groupInObject });
  if (!Object.hasOwn(Map, "groupBy")) Object.defineProperty(Map, "groupBy", { ...asBuiltIn, value: groupBy });
}
