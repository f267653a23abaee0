/** An array whose hidden `truncated` tells whether a cap cut it short. */
export type Capped<T> = T[] & { readonly truncated: boolean };

export function capped<T>(items: T[], truncated: boolean): Capped<T> {
  return Object.defineProperty(items, "truncated", { value: truncated }) as Capped<T>;
}
