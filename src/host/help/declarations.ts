// The SDK's help is cut from the declarations that the package ships, so it cannot differ from them.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { distFile } from "../../sandbox/runtime.js";

/** Splits the compiler's output, where whatever lies at one depth starts a line, into named parts with their comments. */
function parts(text: string, start: RegExp): Map<string, string> {
  const found = new Map<string, string>();
  let comment = "";
  let name: string | undefined;
  for (const line of text.split("\n")) {
    const starts = comment && !comment.endsWith("*/\n") ? undefined : start.exec(line);
    if (starts?.[1]) {
      name = starts[1];
      found.set(name, `${found.get(name) ?? ""}${comment}${line}\n`);
      comment = "";
    } else if (comment || starts) comment += `${line}\n`;
    else if (name && !/^(import |export \{|$)/.test(line)) found.set(name, `${found.get(name)}${line}\n`);
  }
  return found;
}

let types: Map<string, string> | undefined;
function allTypes(): Map<string, string> {
  const folder = distFile("types/sdk/types");
  types ??= parts(
    readdirSync(folder)
      .map((file) => readFileSync(join(folder, file), "utf8"))
      .join("\n"),
    /^(?:\/\*\*|(?:export )?(?:interface|type) (\w+))/,
  );
  return types;
}

const membersIn = (body: string): Map<string, string> =>
  parts(body.replace(/^ {4}/gm, ""), /^(?:\/\*\*|(?:readonly )?([\w$]+)[?(<:])/);

const membersOf = (type: string): Map<string, string> =>
  membersIn(/^(?:export )?interface .*\n([\s\S]*)^\}/m.exec(allTypes().get(type) ?? "")?.[1] ?? "");

const withoutComments = (text: string): string => text.replace(/\/\*\*[\s\S]*?\*\/\n?/g, "");
const tidied = (text: string): string =>
  text
    .replace(/^export /gm, "")
    .replace(/^( {4})+/gm, (indent) => " ".repeat(indent.length / 2))
    // A result is cut at 150 lines, so a block with no comment in it takes one.
    .replace(/\{\n[^{}/(]*\}/g, (block) => block.replace(/;?\s+\}$/, " }").replace(/\s+/g, " "))
    .trimEnd();

/** `text`, then every type that it leads to. Not `Sdk`, which leads to all, or one that only lends a member. */
function withTypes(text: string): string {
  const texts = new Map([["Sdk", text]]);
  for (const part of texts.values()) {
    for (const name of withoutComments(part).match(/\b[A-Z]\w+\b(?!\[")/g) ?? []) {
      const declared = allTypes().get(name);
      if (declared && !texts.has(name)) texts.set(name, declared);
    }
  }
  return tidied([...texts.values()].join(""));
}

export const sdkOverview = (): string => tidied(allTypes().get("Sdk") ?? "");

/** A global, with a shortcut such as `read: Fs["read"]` replaced by what it stands for. */
function globalText(name: string): string | undefined {
  const text = membersOf("Sdk").get(name);
  const [, type = "", member = ""] = /: (\w+)\["(\w+)"\];/.exec(text ?? "") ?? [];
  return membersOf(type).get(member) ?? text;
}

/** The members of a property, whether its type has a name or is written in place. */
function inside(property = ""): Map<string, string> {
  const [, named, body] = /^[\w$]+: (?:(\w+);|\{\n([\s\S]*)^\};)/m.exec(property) ?? [];
  return body ? membersIn(body) : membersOf(named ?? "");
}

/** For a global such as "git", a member such as "git.log", or a type's name. */
export function sdkDeclaration(topic: string): string | undefined {
  const [name = "", ...path] = topic.split(".");
  const text = path.reduce((outer, member) => inside(outer).get(member), globalText(name));
  if (text) return withTypes(path.length > 0 ? `// ${topic}\n${text}` : text);
  const type = allTypes().get(topic);
  return type && tidied(type);
}

/** What a search by words can find: each member of a namespace, and each other global. */
export function sdkTopics(): { name: string; description: string }[] {
  return [...membersOf("Sdk")].flatMap(([name, description]) => {
    if (/: (\w+\["\w+"\]|Shell);/.test(description) && name !== "bash") return [];
    const members = name === "bash" ? [] : [...inside(description)];
    if (members.length === 0) return [{ name, description }];
    return members.map(([member, description]) => ({ name: `${name}.${member}`, description }));
  });
}
