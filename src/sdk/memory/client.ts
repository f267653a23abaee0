import { join } from "node:path";
import * as z from "zod/mini";
import { hasCode, toFailure } from "../../core/errors.js";
import { shownPath } from "../../core/paths.js";
import { KeyedQueue } from "../../core/queues.js";
import { check, text } from "../../core/validate.js";
import type { Context } from "../context.js";
import { fsOperations } from "../fs/contract.js";
import { readBytes, wholeText } from "../fs/reading.js";
import { rank } from "../help/rank.js";
import type { Memory, Recollection } from "./contract.js";
import { isMemoryName, memoriesFolder } from "./folder.js";
import { fromMarkdown, stemFor, toMarkdown } from "./format.js";

const oneLineTitle = z
  .string()
  .check(z.trim(), z.maxLength(200), z.regex(/^[^\0\n\r\u2028\u2029]+$/, "one line of text"));

const mostOfOneStem = 100;

const comparable = (title: string): string => title.normalize().toLowerCase();

export function createMemory(context: Context): Memory {
  const { host, calls } = context;
  const queue = new KeyedQueue();
  const pathOf = (name: string): string => shownPath(host.view, join(memoriesFolder(host.view.worktree), name));

  async function listNames(): Promise<string[]> {
    try {
      const { entries } = await host.call(fsOperations.list, { path: pathOf("."), recursive: false });
      return entries.filter(([name, kind]) => kind !== "folder" && isMemoryName(name)).map(([name]) => name);
    } catch (error) {
      if (hasCode(error, "ENOENT")) return [];
      throw error;
    }
  }

  async function readOne(path: string): Promise<Recollection[]> {
    try {
      return [{ ...fromMarkdown(wholeText(context, path, await readBytes(context, path)), path), path }];
    } catch (error) {
      if (hasCode(error, "ABORTED")) throw error;
      host.note(`The memory ${path} was left out: ${toFailure(error).message}`);
      return [];
    }
  }

  async function readAll(): Promise<Recollection[]> {
    return (await Promise.all((await listNames()).map(pathOf).map(readOne))).flat();
  }

  async function save(title: string, body: string): Promise<string> {
    const data = Buffer.from(toMarkdown(title, body));
    const writeTo = async (path: string, how: "create" | "replace"): Promise<string> => {
      await host.call(fsOperations.write, { path, data, how, parents: true, text: {} });
      return path;
    };
    // "C++" and "C#" have one stem, and another session may take a name at any moment.
    for (let number = 1; ; number++) {
      const same = (await readAll()).find((memory) => comparable(memory.title) === comparable(title));
      if (same) return writeTo(same.path, "replace");
      try {
        return await writeTo(pathOf(`${stemFor(title)}${number > 1 ? `-${number}` : ""}.md`), "create");
      } catch (error) {
        if (!hasCode(error, "EEXIST") || number >= mostOfOneStem) throw error;
      }
    }
  }

  async function search(words: string): Promise<Recollection[]> {
    const all = await readAll();
    if (words.trim() === "") return all;
    const entries = all.map((memory) => ({ name: memory.title, description: memory.text, memory }));
    return rank(entries, words).map(({ memory }) => memory);
  }

  return {
    learn: calls.define("memory.learn", (title, body) => {
      const checked = [check(oneLineTitle, title, "title"), check(text, body, "text")] as const;
      return queue.inTurn("", () => save(...checked));
    }),
    recall: calls.define("memory.recall", (words = "") => {
      check(text, words, "words");
      return queue.inTurn("", () => search(words));
    }),
  };
}
