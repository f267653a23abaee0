// What the person has done in the terminal, and the model has yet to hear. The host takes it with their next message.

import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { namesOf, savePrivately } from "../../core/files.js";
import { attempt } from "../../core/trace.js";
import { sessionFolder } from "./record.js";

const ending = ".news.txt";

/** Gives a function that saves one piece of news. Each call replaces the last one's text, unless that has been taken. */
export function startNews(sessionID: string): (text: string) => void {
  const file = join(sessionFolder(sessionID), `${Date.now()}${ending}`);
  return (text) => attempt("saving news for the model", () => savePrivately(file, text));
}

export function takeNews(sessionID: string): string | undefined {
  return attempt("taking the news for the model", () => {
    const folder = sessionFolder(sessionID);
    const texts: string[] = [];
    for (const name of namesOf(folder).filter((each) => each.endsWith(ending))) {
      texts.push(readFileSync(join(folder, name), "utf8"));
      rmSync(join(folder, name));
    }
    return texts.join("\n\n") || undefined;
  });
}
