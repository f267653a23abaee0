// One server's process, and the JSON-RPC that it speaks.
import { setMaxListeners } from "node:events";
import type { MessageConnection } from "vscode-jsonrpc/node";
import * as rpc from "vscode-jsonrpc/node";
import { CodeModeError } from "../../core/errors.js";
import { settlesWithin, untilAbort } from "../../core/queues.js";
import { oneLine, tail } from "../../core/text.js";
import { ignoring } from "../../core/trace.js";
import type { ProcessTree } from "../../sandbox/process-tree.js";

/** The protocol's codes for "ask again". */
const retryCodes = [-32801, -32802];
const retries = 20;
/** How long to wait for the rest of stderr once the server has exited. */
const stderrWaitMs = 200;

export class Connection {
  readonly rpc: MessageConnection;
  readonly #gone = new AbortController();
  #stderr = "";

  constructor(
    private readonly name: string,
    readonly process: ProcessTree,
  ) {
    const { stdin, stdout, stderr } = process.child;
    if (!stdin || !stdout || !stderr) throw new CodeModeError("EMFILE", `${name} could not be given its pipes.`);
    setMaxListeners(0, this.#gone.signal);
    stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = tail(this.#stderr + text, 4_000);
    });
    const reader = new rpc.StreamMessageReader(stdout);
    // Its timer would keep the host alive while a dead server's last message stays unfinished.
    reader.partialMessageTimeout = 0;
    reader.onError((error) =>
      this.#fail(`wrote what is not the language server protocol (${oneLine(error.message, 120)})`),
    );
    // A write to a dead server must not reject: the library would leave that unhandled. Its exit is reported below.
    const writer = new rpc.StreamMessageWriter(stdin);
    const write = writer.write.bind(writer);
    writer.write = (message) => write(message).catch(ignoring(`writing to ${name}`));
    this.rpc = rpc.createMessageConnection(reader, writer);
    const stderrClosed = new Promise((resolve) => stderr.once("close", resolve));
    void process.exited.then(async (code) => {
      await settlesWithin(stderrClosed, stderrWaitMs);
      this.#fail(
        process.startError ? `could not start (${process.startError.message})` : `ended with exit code ${code}`,
      );
    });
    this.rpc.listen();
  }

  get isAlive(): boolean {
    return this.process.running && !this.#gone.signal.aborted;
  }

  #fail(what: string): void {
    const said = this.#stderr.trim() && ` It said: ${oneLine(this.#stderr, 400)}`;
    const hint = "This call changed nothing. The next call starts it again; if that fails too, tell the user.";
    this.#gone.abort(new CodeModeError("COMMAND_FAILED", `the language server ${this.name} ${what}.${said}`, hint));
    void this.end();
  }

  /** Rejects as soon as the server has gone or `signal` aborts. */
  wait<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
    return untilAbort(untilAbort(work, this.#gone.signal), signal);
  }

  async #send<T>(method: string, params: object, token: rpc.CancellationToken): Promise<T> {
    // Sending would throw once the pipe has closed. The caller waits for the exit instead, whose error says more.
    return this.process.child.stdout?.readable ? this.rpc.sendRequest(method, params, token) : new Promise(() => {});
  }

  async request<T>(method: string, params: object, signal: AbortSignal): Promise<T> {
    for (let tries = 1; ; tries++) {
      signal.throwIfAborted();
      const cancelling = new rpc.CancellationTokenSource();
      try {
        return await this.wait(this.#send<T>(method, params, cancelling.token), signal);
      } catch (error) {
        if (signal.aborted && this.isAlive) cancelling.cancel();
        if (!(error instanceof rpc.ResponseError)) throw error;
        if (retryCodes.includes(error.code) && tries < retries) continue;
        const message = `${this.name} refused: ${oneLine(error.message, 400)}`;
        throw new CodeModeError(
          "COMMAND_FAILED",
          message,
          "This call changed nothing. Mend what it names, or use code.replace.",
        );
      }
    }
  }

  notify(method: string, params: object): void {
    if (!this.process.child.stdout?.readable) return;
    this.rpc.sendNotification(method, params).catch(ignoring(`sending ${method}`));
  }

  end(): Promise<void> {
    this.#gone.abort(new CodeModeError("ABORTED", `the language server ${this.name} was ended.`));
    return this.process.end();
  }
}
