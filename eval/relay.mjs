// Holds OpenCode's requests until a model answers them with turn.mjs. Nothing here knows the way or the checks.
import { EventEmitter, once } from "node:events";
import { copyFileSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { parseAnswer } from "./answer.mjs";
import { pagesOf, View } from "./view.mjs";

/** The command returns before a shell tool would give up on it. */
const longestWaitMs = 100_000;

export class Relay {
  // The command is a copy in a folder of its own, so that its path leads to nothing else.
  #folder = mkdtempSync(join(tmpdir(), "agent-"));
  #command = `node ${join(this.#folder, "turn.mjs")}`;
  #server = createServer((request, response) => this.#serve(request, response));
  #events = new EventEmitter();
  #view = new View();
  /** Sub-agents can ask at the same time. Only the first request here is shown. */
  #waiting = [];
  #isFinished = false;
  #silence;

  /** Resolves to the brief for the model. `onSilence` is called if the command is not used for `silenceMs`. */
  async start({ silenceMs, onSilence }) {
    copyFileSync(new URL("turn.mjs", import.meta.url), join(this.#folder, "turn.mjs"));
    await once(this.#server.listen(join(this.#folder, "socket")), "listening");
    this.#silence = setTimeout(onSilence, silenceMs);
    return readFileSync(new URL("brief.md", import.meta.url), "utf8").replaceAll("COMMAND", this.#command);
  }

  startTask() {
    this.#view.startTask();
  }

  /** Drops the requests of an OpenCode that has ended. */
  endTask() {
    this.#waiting = [];
  }

  /** Resolves to the model's reply to a request. */
  ask(body) {
    return new Promise((resolve) => {
      this.#waiting.push({ body, resolve, fetched: new Set() });
      this.#events.emit("change");
    });
  }

  /** Resolves when the model has been told that all is done, or on `signal`. */
  async finish(signal) {
    this.#isFinished = true;
    this.#events.emit("change");
    await once(this.#events, "told", { signal }).catch(() => {});
  }

  close() {
    clearTimeout(this.#silence);
    this.#server.close().closeAllConnections();
    rmSync(this.#folder, { recursive: true, force: true });
  }

  async #serve(request, response) {
    this.#silence.refresh();
    try {
      const { args, input } = await json(request);
      const [, page = "1"] = /^(?:answer|page (\d+))?$/.exec(args.join(" ")) ?? this.#usage();
      if (args[0] === "answer") this.#answer(input);
      await this.#untilReady();
      // A page that nobody received must not count as fetched.
      if (response.destroyed) return;
      if (!this.#isFinished) return response.end(this.#page(Number(page)));
      response.end("All tasks are done. There is nothing more to answer.", () => this.#events.emit("told"));
    } catch (error) {
      response.writeHead(400).end(`Nothing was sent. ${error.message}`);
    }
  }

  #usage() {
    throw new Error(`Run ${this.#command} alone, with "page N", or with "answer" and the answer on standard input.`);
  }

  async #untilReady() {
    if (this.#waiting.length || this.#isFinished) return;
    await once(this.#events, "change", { signal: AbortSignal.timeout(longestWaitMs) }).catch(() => {});
  }

  #answer(input) {
    const [pending] = this.#waiting;
    if (!pending?.pages) throw new Error(`Read the next request first: ${this.#command}`);
    const unread = pending.pages.findIndex((_, index) => !pending.fetched.has(index + 1)) + 1;
    if (unread) throw new Error(`Read page ${unread} first: ${this.#command} page ${unread}`);
    pending.resolve(parseAnswer(input, pending.body.tools));
    this.#waiting.shift();
  }

  #page(number) {
    const [pending] = this.#waiting;
    if (!pending) return `The agent is still working. Do not send an answer again. To wait for it: ${this.#command}`;
    pending.pages ??= pagesOf(this.#view.show(pending.body));
    const { pages, fetched } = pending;
    if (number < 1 || number > pages.length) throw new Error(`The pages of this request are 1 to ${pages.length}.`);
    fetched.add(number);
    const footer =
      number < pages.length
        ? `Page ${number} of ${pages.length}. Read on: ${this.#command} page ${number + 1}`
        : `End of the request. Answer with: ${this.#command} answer`;
    return `${pages[number - 1]}\n\n[${footer}]`;
  }
}
