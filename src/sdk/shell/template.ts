import { forEachChild, parse, type SyntaxNode } from "unbash";
import { invalid } from "../../core/errors.js";
import { quote, singleQuoted } from "../../policy/shell-words.js";

const windows = process.platform === "win32";
/** What closes, and then reopens, the quotes that a value stands inside. */
type Around = [close: string, reopen: string];
const bare: Around = ["", ""];
const quoting: Partial<Record<SyntaxNode["type"], Around>> = {
  DoubleQuoted: ['"', '"'],
  SingleQuoted: ["'", "'"],
  AnsiCQuoted: ["'", "$'"],
};

/** Undefined where no quoting keeps a value as text: a here-document, backticks, arithmetic, `${…}`, a comment. */
function quotesAt(node: SyntaxNode, at: number, outer?: Around): Around | undefined {
  if (/^(HereDocBody|Arithmetic|ParameterExpansion|LocaleString)/.test(node.type)) return undefined;
  if (node.type === "CommandExpansion" && node.text.startsWith("`")) return undefined;
  const own = node.type === "Word" ? bare : node.type === "Script" ? undefined : (quoting[node.type] ?? outer);
  let found = own;
  // A here-document's body lies after the command that owns it, so no child is the right one and it stays undefined.
  forEachChild(node, (child) => {
    if (child.pos <= at && at < child.end) found = quotesAt(child, at, own);
  });
  return found;
}

function toWord(value: unknown): string {
  if (["string", "number", "bigint", "boolean"].includes(typeof value) || value instanceof URL) return String(value);
  if (value instanceof Promise) throw invalid("a value in the command is a Promise.", "An await is missing before it.");
  const kind = value && typeof value === "object" ? "an object" : String(value);
  throw invalid(`a value in the command is ${kind}.`, "Use strings, numbers and arrays of them.");
}

/** The command that a tagged template stands for. Each value stays text, even inside the template's own quotes. */
export function fromTemplate(template: TemplateStringsArray, values: unknown[]): string {
  // Backslashes are the shell's, as in '\d+', except those that JavaScript itself demands.
  const parts = template.raw.map((part) => part.replace(/\\([\\`$])/g, "$1"));
  const sample = parts.join("%v%");
  const script = !windows && /['"`#]|<<|\(\(|\$[{[]/.test(sample) ? parse(sample) : undefined;
  let at = 0;
  return values.reduce<string>((command, value, index) => {
    const [before = "", after = ""] = parts.slice(index);
    at += before.length + 3;
    const around = script ? quotesAt(script, at - 2) : bare;
    if (!around || /(?<!\\)(\\\\)*\\$/.test(before)) {
      const message =
        "a value cannot stay text in a here-document, backticks, arithmetic, ${…}, a comment or after a backslash.";
      throw invalid(message, "Pass it in { input } or { env }.");
    }
    const standsAlone =
      around === bare &&
      /\s$/.test(index ? before : ` ${before}`) &&
      /^\s/.test(index + 1 < values.length ? after : `${after} `);
    const words = [value]
      .flat()
      .map(toWord)
      .map(standsAlone ? quote : singleQuoted);
    // A dollar sign before a quote would turn it into $'…'.
    const head = around === bare ? command.replace(/(?<!\\)\$$/, "\\$") : command;
    return head + around[0] + words.join(" ") + around[1] + after;
  }, parts[0] ?? "");
}
