// Values between the script and the host, which may be on different engines.
import { inspect } from "node:util";
import { parse, stringify } from "devalue";

const keptAsIs = /^(Array|Date|RegExp|Map|Set|URL|URLSearchParams|ArrayBuffer|Number|String|Boolean|BigInt)$/;
export const tagOf = (value: unknown): string => Object.prototype.toString.call(value).slice(8, -1);
export const isPlainObject = (value: object): boolean =>
  [Object.prototype, null].includes(Object.getPrototypeOf(value));

/** What devalue refuses or gets wrong: a Buffer's shared pool, and the key "__proto__". */
export const exactReducers = {
  Buffer: (value: unknown): unknown => Buffer.isBuffer(value) && [value.toString("base64")],
  Entries: (value: unknown): unknown =>
    typeof value === "object" && value !== null && Object.hasOwn(value, "__proto__") && Object.entries(value),
};
export const exactRevivers = {
  Buffer: ([base64]: [string]): Buffer => Buffer.from(base64, "base64"),
  Entries: (entries: [string, unknown][]): object => Object.fromEntries(entries),
};

/** The nearest plain data to a value that cannot travel as it is. */
function approximate(value: unknown): [unknown] | undefined {
  if (typeof value === "function") return [`[Function ${value.name}]`];
  if (typeof value === "symbol") return [String(value)];
  if (typeof value !== "object" || value === null || keptAsIs.test(tagOf(value)) || ArrayBuffer.isView(value))
    return undefined;
  if (typeof (value as Promise<unknown>).then === "function") return ["[Promise]"];
  if (value instanceof Error) return [{ ...value, name: value.name, message: value.message }];
  const isPlain = tagOf(value) === "Object" && isPlainObject(value) && Object.getOwnPropertySymbols(value).length === 0;
  return isPlain ? undefined : [Object.fromEntries(Object.entries(value))];
}

const members = (value: object): object => (Array.isArray(value) ? [...value] : { ...value });

/** Puts what a tool said beside its data in `$content`. It is printed with the data, but is not one of its keys. */
export function withContent(value: object, blocks: object[]): object {
  const shown = (): object => {
    const $content = blocks.map((block) =>
      "data" in block && Buffer.isBuffer(block.data) ? { ...block, data: `[${block.data.length} bytes]` } : block,
    );
    return Object.assign(members(value), { $content });
  };
  // A member of that name is the data's own, and stays.
  if (Object.hasOwn(value, "$content")) return withContent({ value }, blocks);
  return Object.defineProperties(value, { $content: { value: blocks }, [inspect.custom]: { value: shown } });
}

function contentOf(value: unknown): [object, unknown] | undefined {
  if (typeof value !== "object" || value === null || !Object.hasOwn(value, inspect.custom)) return undefined;
  const content = Object.getOwnPropertyDescriptor(value, "$content");
  return content?.enumerable === false ? [members(value), content.value] : undefined;
}

export function pack(value: unknown): Buffer {
  return Buffer.from(stringify(value, { WithContent: contentOf, ...exactReducers, Approximate: approximate }));
}

export function unpack(data: Uint8Array): unknown {
  return parse(new TextDecoder().decode(data), {
    ...exactRevivers,
    WithContent: ([value, blocks]) => withContent(value, blocks),
    Approximate: ([value]) => value,
  });
}
