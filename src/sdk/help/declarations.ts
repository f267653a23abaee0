// The SDK's help is cut from its contracts when the package is built, so it cannot differ from them.
import { readFileSync } from "node:fs";
import { distFile } from "../../sandbox/runtime.js";

interface Declarations {
  overview: string;
  /** By a global such as "git", a member such as "git.log", or a type's name. */
  topics: Record<string, string>;
  searchable: { name: string; description: string }[];
}

let loaded: Declarations | undefined;

function declarations(): Declarations {
  loaded ??= JSON.parse(readFileSync(distFile("help.json"), "utf8")) as Declarations;
  return loaded;
}

export const sdkOverview = (): string => declarations().overview;

export function sdkDeclaration(topic: string): string | undefined {
  const { topics } = declarations();
  return Object.hasOwn(topics, topic) ? topics[topic] : undefined;
}

/** Each way to make a call, without what it returns, such as "git.show(revision: string, path?: string)". */
export function signaturesOf(name: string): string[] {
  const member = name.split(".").at(-1) ?? "";
  const lines = (sdkDeclaration(name) ?? "").split("\n").filter((line) => line.startsWith(`${member}(`));
  return lines.map((line) => name + line.slice(member.length).replace(/: Promise<.*$/, ""));
}

/** What a search by words can find: each member of a namespace, and each other global. */
export const sdkTopics = (): Declarations["searchable"] => declarations().searchable;
