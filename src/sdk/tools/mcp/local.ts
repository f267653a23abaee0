// The client package's own stdio transport cannot end a server's children, or let an idle program exit.

import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from "@modelcontextprotocol/client";
import { limits } from "../../../core/limits.js";
import { inheritedEnvironment } from "../../../core/secrets.js";
import { tail } from "../../../core/text.js";
import { startProcess } from "../../../sandbox/launcher.js";
import type { ProcessTree } from "../../../sandbox/process-tree.js";
import { terminate } from "../../../sandbox/terminate.js";
import type { McpServer } from "../contract.js";
import type { Link } from "./link.js";

/** How long a server has to end by itself once its input has closed, and again after SIGTERM. */
const graceMs = 500;

/** Descriptor 3 closes when the host dies, however it dies, and the watcher then ends the server's process group. */
const watched = `(read _ <&3; sleep 1; kill -KILL -$$) </dev/null >/dev/null 2>&1 & exec "$@" 3<&-`;

export class LocalLink implements Link, Transport {
  readonly transport = this;
  onmessage?: (message: JSONRPCMessage) => void;
  onerror?: (error: Error) => void;
  onclose?: () => void;
  readonly #tree: ProcessTree;
  readonly #buffer = new ReadBuffer({ maxBufferSize: limits.fileBytes });
  #stderr = "";
  #closing?: Promise<void>;

  constructor({ command, cwd = ".", environment }: Extract<McpServer, { type: "local" }>, directory: string) {
    const argv = process.platform === "win32" ? command : ["/bin/sh", "-c", watched, "sh", ...command];
    const env = { ...inheritedEnvironment(), ...environment };
    this.#tree = startProcess(argv, { cwd: resolve(directory, cwd), env }, ["pipe", "pipe", "pipe", "pipe"]);
  }

  async start(): Promise<void> {
    const { child, exited } = this.#tree;
    child.stdout?.on("data", (chunk: Buffer) => this.#receive(chunk));
    child.stderr?.on("data", (chunk: Buffer) => {
      this.#stderr = tail(this.#stderr + chunk, 4_000);
    });
    // The wait lets its last output be read.
    void exited.then(() => sleep(20)).then(() => this.close());
  }

  #receive(chunk: Buffer): void {
    try {
      this.#buffer.append(chunk);
    } catch (error) {
      this.#stderr = String(error);
      void this.close();
    }
    for (;;) {
      try {
        const message = this.#buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch (error) {
        this.onerror?.(error as Error);
      }
    }
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#tree.child.stdin?.write(serializeMessage(message));
  }

  hold(isBusy: boolean): void {
    if (!this.#closing) this.#tree.keepHostAlive(isBusy);
  }

  lastWords(): string {
    return this.#tree.startError?.message ?? this.#stderr.trim();
  }

  close(): Promise<void> {
    this.#closing ??= (async () => {
      this.#tree.keepHostAlive(true);
      this.#tree.child.stdin?.end();
      await Promise.race([this.#tree.exited, sleep(graceMs, undefined, { ref: false })]);
      await terminate(() => this.#tree.members(), graceMs);
      await this.#tree.end();
      this.onclose?.();
    })();
    return this.#closing;
  }
}
