// JSON Schema as TypeScript, for a model to read. A schema comes from a server, so it may be anything.
import { clip, oneLine } from "../../core/text.js";

type Schema = Record<string, unknown>;

const maxDepth = 8;
const maxNodes = 500;
const scalars = new Map(
  Object.entries({ string: "string", number: "number", integer: "number", boolean: "boolean", null: "null" }),
)
  .set("date", "Date")
  .set("bigint", "bigint");

const asSchema = (value: unknown): Schema => (typeof value === "object" && value !== null ? (value as Schema) : {});
const isName = (key: string): boolean => /^[A-Za-z_$][\w$]*$/.test(key);
const union = (types: string[]): string => [...new Set(types)].join(" | ") || "never";
const grouped = (type: string): string => (/ [|&] /.test(type) ? `(${type})` : type);

export const accessor = (key: string): string => (isName(key) ? `.${key}` : `[${JSON.stringify(key)}]`);
export const docComment = (text: string, max: number): string => `/** ${oneLine(text, max).replaceAll("*/", "* /")} */`;

export function typeOf(root: unknown): string {
  let nodes = 0;
  const following = new Set<string>();

  function referred(ref: string, depth: number): string {
    if (!ref.startsWith("#") || following.has(ref)) return "unknown";
    const keys = ref.split("/").slice(1);
    const target = keys.reduce((at, key) => asSchema(at)[key.replaceAll("~1", "/").replaceAll("~0", "~")], root);
    following.add(ref);
    const type = render(target, depth);
    following.delete(ref);
    return type;
  }

  function object({ properties, required, additionalProperties: others }: Schema, depth: number): string {
    const fields = Object.entries(asSchema(properties)).map(([key, field]) => {
      const { description, default: usual } = asSchema(field);
      const about = [description, usual !== undefined && `Default ${clip(JSON.stringify(usual), 60)}.`].filter(Boolean);
      const mark = Array.isArray(required) && required.includes(key) ? "" : "?";
      const name = isName(key) ? key : JSON.stringify(key);
      return `${about.length ? `${docComment(about.join(" "), 300)} ` : ""}${name}${mark}: ${render(field, depth + 1)}`;
    });
    if (fields.length > 0) return `{ ${fields.join("; ")} }`;
    return others === false || (properties && !others) ? "{}" : `Record<string, ${render(others, depth + 1)}>`;
  }

  function render(value: unknown, depth: number): string {
    const schema = asSchema(value);
    const { $ref, type, allOf, items, prefixItems = items } = schema;
    const each = (list: unknown[]): string[] => list.map((inner) => render(inner, depth + 1));
    const choices = schema.anyOf ?? schema.oneOf;
    if (depth > maxDepth || ++nodes > maxNodes) return "unknown";
    if (typeof $ref === "string") return referred($ref, depth);
    if ("const" in schema) return JSON.stringify(schema.const);
    if (Array.isArray(schema.enum)) return union(schema.enum.map((choice) => JSON.stringify(choice)));
    if (Array.isArray(type)) return union(type.map((one) => render({ ...schema, type: one }, depth)));
    if (schema.properties) return type === "null" ? "null" : object(schema, depth);
    if (Array.isArray(choices)) return union(each(choices));
    if (Array.isArray(allOf)) return each(allOf).map(grouped).join(" & ") || "unknown";
    if (type === "object") return object(schema, depth);
    if (type !== "array") return scalars.get(String(type)) ?? "unknown";
    return Array.isArray(prefixItems) ? `[${each(prefixItems).join(", ")}]` : `${grouped(render(items, depth + 1))}[]`;
  }

  return render(root, 0);
}
