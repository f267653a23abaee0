// Tells a login from the other settings, and takes logins out of each format of settings file.

import ini from "ini";
import { type Secret, secretsIn } from "../../core/secrets.js";
import type { SettingsFile, SettingsFormat, Toolchain } from "../toolchains.js";

const loginWords =
  /pass|pwd|token|secret|credential|auth(?!ors?$)|login|user(name)?$|key(_?id)?$|(^|[^a-z])pat$|webhook|dsn$/i;

/** A value whose shape shows that it is no login. */
const plainValue = /^(true|false|\d{1,3}(\.\d+)*|\w+\\?:\/\/\S+|\/[\w./-]+)?$/;

/** `text` without the logins in its URLs and its Java options. The user of an ssh URL is no secret. */
export function withoutLogin(text: string): string {
  return text
    .replace(/(?<!ssh\\?):\/\/[^\s/]*@/g, "://")
    .replace(/(ssh:\/\/[^\s/:@]*):[^\s/]*@/g, "$1@")
    .replace(/(proxy["']?\s*[=:]\s*["']?|^)[^\s/:@=]+:[^\s/@]+@(?=[\w.-]+:\d)/i, "$1")
    .replace(/\s*-D[\w.-]*(password|token|secret)=\S*/gi, "");
}

/** Judges one file's, or the environment's, entries in turn, and remembers what it found. */
export class LoginFilter {
  readonly kept: [key: string, value: string][] = [];
  readonly logins: string[] = [];
  /** Made-up keys that were left out because nothing shows that they are not logins. */
  readonly doubtful: string[] = [];
  /** To be masked: the tokens in mirrors' URLs, which commands need, and logins, which an unconfined one can read. */
  readonly secrets: Secret[] = [];

  constructor(
    private readonly tool: Toolchain,
    private readonly freeKeys?: RegExp,
  ) {}

  /** `name` is the last part of a nested key. */
  isLoginKey(key: string, name: string = key): boolean {
    return this.tool.loginKeys?.test(key) ?? loginWords.test(name);
  }

  /** The value to show, if any. */
  judge(key: string, value: string, name: string = key): string | undefined {
    // An npmrc's key may start with its registry's URL, token and all.
    this.secrets.push(...secretsIn(name.replace(/.*[:/]/, ""), value, true));
    if (this.isLoginKey(key, name) && !/^(true|false)$/.test(value)) {
      this.logins.push(value);
      return undefined;
    }
    if (this.freeKeys?.test(key) && (!plainValue.test(value) || /webhook|dsn$/i.test(name))) {
      this.doubtful.push(name);
      return undefined;
    }
    const shown = withoutLogin(value);
    if (shown !== value) this.logins.push(value.match(/:\/\/[^\s/]*@/g)?.join() ?? "");
    this.kept.push([key, shown]);
    return shown;
  }
}

/** Parsed settings, less their logins. */
function filterTree(value: unknown, path: string[], filter: LoginFilter): unknown {
  if (typeof value === "string" || typeof value === "number") {
    // Cargo's [env] gives a variable as { value = "…" }.
    const name = path.at(-1) === "value" ? path.at(-2) : path.at(-1);
    const shown = filter.judge(path.join("."), String(value), name);
    return shown === String(value) ? value : shown;
  }
  if (Array.isArray(value)) {
    return value.map((item) => filterTree(item, path, filter)).filter((item) => item !== undefined);
  }
  if (typeof value !== "object" || value === null || value instanceof Date) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, filterTree(item, [...path, key], filter)]);
  const kept = entries.filter(([, item]) => item !== undefined);
  const hasLostItsValue = "value" in value && !kept.some(([key]) => key === "value");
  return hasLostItsValue ? undefined : Object.fromEntries(kept);
}

/** Lines of a key and a value. With `indentContinues`, an indented line holds more values of the key above it. */
function filterLines(text: string, filter: LoginFilter, indentContinues: boolean): string {
  let key = "";
  const lines = text.split(/\r?\n/).filter((line) => !/^\s*([#;!]|$)/.test(line));
  const whole = lines.join("\n").replace(/\\\n\s*/g, "");
  const shown = whole.split("\n").flatMap((line) => {
    if (/^\s*\[.*\]\s*$/.test(line)) return line;
    const isMore = indentContinues && /^\s+(?![\w.-]+\s*(=|:(?!\/\/)))\S/.test(line);
    const [head = "", name = key] = (isMore ? /^\s+/ : /^\s*("[^"]*"|[^\s=:]+)\s*[=:]?\s*/).exec(line) ?? [];
    key = name.replaceAll('"', "");
    const [, quote = "", value = ""] = /^("?)(.*?)\1\s*$/.exec(line.slice(head.length)) ?? [];
    const kept = filter.judge(key, value);
    return kept === undefined ? [] : head + quote + kept + quote;
  });
  return `${shown.join("\n")}\n`;
}

async function filterXml(text: string, filter: LoginFilter): Promise<string> {
  const { DOMParser, XMLSerializer, onErrorStopParsing } = await import("@xmldom/xmldom");
  const root = new DOMParser({ onError: onErrorStopParsing }).parseFromString(text, "text/xml").documentElement;
  type Node = import("@xmldom/xmldom").Node;
  const keeps = (node: Node, above: string): boolean => {
    if (node.nodeType !== node.ELEMENT_NODE) return node.nodeType !== node.COMMENT_NODE;
    const key = above + node.nodeName;
    const children = Array.from(node.childNodes);
    const isLeaf = !children.some((child) => child.nodeType === node.ELEMENT_NODE);
    if (isLeaf || filter.isLoginKey(key)) {
      const shown = filter.judge(key, (node.textContent ?? "").trim(), node.nodeName);
      if (shown !== undefined) node.textContent = shown;
      return shown !== undefined;
    }
    for (const child of children) if (!keeps(child, `${key}.`)) node.removeChild(child);
    return true;
  };
  return root && keeps(root, "") ? `${new XMLSerializer().serializeToString(root)}\n` : "";
}

/** A program cannot be taken apart, so it is shown whole or not at all. */
function withoutLoginsInCode(text: string): string | undefined {
  const mayHoldLogin = /pass(w|\b)|pwd|token|secret|credential|authoriz|api_?key/i.test(text);
  return mayHoldLogin || withoutLogin(text) !== text ? undefined : text;
}

const formats: Record<SettingsFormat, (text: string, filter: LoginFilter) => string | undefined | Promise<string>> = {
  npmrc: (text, filter) => ini.stringify(filterTree(ini.parse(text), [], filter)),
  lines: (text, filter) => filterLines(text, filter, false),
  pip: (text, filter) => filterLines(text, filter, true),
  xml: filterXml,
  code: withoutLoginsInCode,
  async toml(text, filter) {
    const { parse, stringify } = await import("smol-toml");
    return `${stringify(filterTree(parse(text), [], filter))}\n`;
  },
  async yaml(text, filter) {
    const { parse, stringify } = await import("yaml");
    return stringify(filterTree(parse(text, { logLevel: "error" }) ?? {}, [], filter));
  },
};

/** The file's text without its logins, or its comments, where old ones are often left. Rejects if it cannot be parsed. */
export async function filterSettings(
  text: string,
  { format }: SettingsFile,
  filter: LoginFilter,
): Promise<string | undefined> {
  return formats[format](text, filter);
}
