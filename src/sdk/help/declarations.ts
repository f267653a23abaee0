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

/** What a search by words can find: each member of a namespace, and each other global. */
export const sdkTopics = (): Declarations["searchable"] => declarations().searchable;
