// JSON can hold integers that a JavaScript number cannot, and ids often are such.

export const isInexact = (value: number): boolean => Number.isInteger(value) && !Number.isSafeInteger(value);

/** The first such integer that stands as a value in JSON text. */
export function inexactIntegerIn(text: string): string | undefined {
  for (const [, digits] of text.matchAll(/(?:^|":|[[,])\s{0,100}(-?\d{16,100})(?=\s{0,100}(?:[,\]}]|$))/g)) {
    if (isInexact(Number(digits))) return digits;
  }
  return undefined;
}
