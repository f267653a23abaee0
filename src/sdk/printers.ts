// How the SDK's own values are printed. They are told by identity, so a script's data with the same keys stays data.

export interface Printer<Item extends object = object> {
  /** What `state` remembers it by. */
  name: string;
  /** Gets any selection of its items, in the script's order. A reading that stands alone comes as a list of one. */
  print(items: Item[]): string;
  /** The script asked to read this, so it is not held to the default number of lines, nor folded as a command's output is. */
  isReading?: boolean;
  /** For a reading that does not fit: the same with less detail, and a line that says what is missing. Of several, the first that fits is shown. */
  brief?(items: Item[]): string | string[];
  /** For a reading that is cut even so: how to get the rest. */
  advice?: string;
}

const byName = new Map<string, Printer>();
const marks = new WeakMap<object, { printer: Printer; keys: number }>();

/** Call it at the top of a module, so that a later run knows the printer of what it finds in `state`. */
export function definePrinter<Item extends object>(printer: Printer<Item>): Printer<Item> {
  byName.set(printer.name, printer);
  return printer;
}

export const printerNamed = (name: string): Printer | undefined => byName.get(name);

/** Marks a finished item. A list is not marked, but each of its items is, so it may be filtered, sliced and joined. */
export function printedBy<Item extends object>(printer: Printer<NoInfer<Item>>, item: Item): Item {
  marks.set(item, { printer, keys: Object.keys(item).length });
  return item;
}

/** An item that the script has added a field to is its own data, since the printer would leave that field out. */
export function printerOf(value: unknown): Printer | undefined {
  const mark = marks.get(value as object);
  return mark && mark.keys === Object.keys(value as object).length ? mark.printer : undefined;
}
