import { toFailure } from "../../core/errors.js";
import { untilAbort } from "../../core/queues.js";
import { clip, count, oneLine, some } from "../../core/text.js";
import type { Call } from "../handler.js";
import { serve } from "../handler.js";
import type { Tool } from "../tools/source.js";
import { permissionOf } from "../tools/toolbox.js";
import { helpOperations } from "./contract.js";
import { sdkDeclaration, sdkOverview, sdkTopics } from "./declarations.js";
import { rank } from "./rank.js";
import { accessor, docComment, typeOf } from "./schema-type.js";

/** A tool under the name that a topic gives it: "server.tool". */
interface Entry {
  name: string;
  description: string;
  server: string;
  tool: Tool;
}

type Helping = Pick<Call, "tools" | "access">;

const shown = { matches: 8, sdkMatches: 3, ofServer: 25, names: 200, chars: 12_000 };

/** As in OpenCode, a tool that is denied is not offered. */
async function entriesOf({ tools, access }: Helping, server: string): Promise<Entry[]> {
  return (await tools.list(server))
    .filter(({ name }) => !access.gate.denies(permissionOf(server, name), "*"))
    .map((tool) => ({ name: `${server}.${tool.name}`, description: tool.description, server, tool }));
}

async function declare({ server, tool }: Entry, descriptionChars: number): Promise<string> {
  const { input, output } = await tool.schemas();
  const { type, required } = (input ?? {}) as { type?: string; required?: string[] };
  const mark = type === "object" && !required?.length ? "?" : "";
  const call = `tools${accessor(server)}${accessor(tool.name)}(input${mark}: ${typeOf(input)})`;
  const comment = tool.description && `${docComment(tool.description, descriptionChars)}\n`;
  return `${comment}${call}: Promise<${typeOf(output)}>;`;
}

/** Declares the first of them, and names the next. */
async function listing(entries: Entry[], most: number, mostNames: number): Promise<string[]> {
  const lines: string[] = [];
  for (const entry of entries.slice(0, most)) {
    if (lines.join("").length > shown.chars) break;
    lines.push(await declare(entry, entries.length === 1 ? 4_000 : 400));
  }
  const rest = entries.slice(lines.length).map(({ name }) => name);
  if (rest.length > 0) lines.push(`// ${rest.length} more, which help(name) declares: ${some(rest, mostNames)}`);
  return lines;
}

async function everyEntry(call: Helping): Promise<{ entries: Entry[]; failures: string[] }> {
  const failures: string[] = [];
  const lists = Object.keys(call.tools.names).map((server) =>
    entriesOf(call, server).catch((error) => {
      failures.push(`// ${oneLine(toFailure(error).message, 300)}`);
      return [];
    }),
  );
  return { entries: (await Promise.all(lists)).flat(), failures };
}

async function search(call: Helping, topic: string): Promise<string[]> {
  const { entries, failures } = await everyEntry(call);
  const matches = await listing(rank(entries, topic), shown.matches, shown.matches);
  const own = rank(sdkTopics(), topic).slice(0, shown.sdkMatches);
  if (matches.length > 0) return [...matches, ...failures];
  if (own.length > 0) return [...own.map(({ name }) => sdkDeclaration(name) ?? ""), ...failures];
  return [`// Nothing matches ${JSON.stringify(clip(topic, 100))}. help() lists what there is.`, ...failures];
}

async function help(call: Helping, given: string): Promise<string[]> {
  const servers = Object.keys(call.tools.names);
  const asked = given.trim().replace(/^sdk(\.|$)|\(\)$/g, "");
  const topic = asked.replace(/^tools\./, "");
  if (topic === "") {
    const more = '// help("fs"), help("git.log") and so on give the types. help("some words") searches.';
    return [sdkOverview(), more, ...(servers.length ? [`// The servers in tools: ${servers.join(", ")}`] : [])];
  }
  if (topic === "tools" && servers.length > 0) {
    const { entries, failures } = await everyEntry(call);
    return [
      ...(await listing(entries, entries.length > shown.ofServer ? 0 : shown.ofServer, shown.names)),
      ...failures,
    ];
  }
  const own = topic === asked ? sdkDeclaration(topic) : undefined;
  if (own) return servers.includes(topic) ? [own, `// For the server of this name: help("tools.${topic}")`] : [own];
  const server = servers.find((name) => name === topic) ?? servers.find((name) => topic.startsWith(`${name}.`));
  const ofServer = server === undefined ? [] : await entriesOf(call, server);
  if (server === topic) {
    return [`// ${count(ofServer.length, "tool")}`, ...(await listing(ofServer, shown.ofServer, shown.names))];
  }
  const exact = ofServer.filter(({ name }) => name === topic);
  return exact.length > 0 ? listing(exact, 1, 0) : search(call, topic);
}

export const helpHandlers = serve(helpOperations, {
  help: async ({ topic }, call) => (await untilAbort(help(call, topic), call.signal)).join("\n"),
});
