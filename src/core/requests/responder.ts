// The end of request-and-reply that does the work, in a process that the host has started.

import { CodeModeError, cancelledError, codeOf, toFailure } from "../errors.js";
import { FrameReader } from "../frames.js";
import { traceIgnored } from "../trace.js";
import type { ArgumentsOf, Head, Received, ResultOf, ToResponder } from "./messages.js";
import { Parts, sendMessage } from "./messages.js";

/** What a handler has besides its arguments. */
export interface Responding<Progress = never> {
  /** Aborts when the host cancels the request, which must still be answered. */
  signal: AbortSignal;
  /** Tells the host something ahead of the result. */
  report(progress: Progress): void;
}

export type Handlers<Methods, Progress = never> = {
  [Name in keyof Methods]: (
    args: Received<ArgumentsOf<Methods[Name]>>,
    request: Responding<Progress>,
  ) => ResultOf<Methods[Name]> | Promise<ResultOf<Methods[Name]>>;
};

type AnyHandler = (args: object, request: Responding<object>) => Promise<object | undefined>;

/**
 * Answers the host's requests, each as soon as it arrives. `onHostGone` is called, perhaps more than once, when the host
 * has closed the pipes or has died.
 */
export function respond<Methods, Progress = never>(
  handlers: Handlers<Methods, Progress>,
  onHostGone: () => void,
): void {
  const { stdin, stdout } = process;
  const arriving = new Map<number, Parts>();
  const open = new Map<number, AbortController>();

  async function answer(id: number, method: string, args: object): Promise<void> {
    const cancel = new AbortController();
    const report = (progress: object): void => void sendMessage(stdout, { type: "progress", id }, progress);
    open.set(id, cancel);
    try {
      const handler = handlers[method as keyof Methods] as unknown as AnyHandler;
      const result = await handler(args, { signal: cancel.signal, report });
      await sendMessage(stdout, { type: "result", id }, result);
    } catch (error) {
      const isExpected = error instanceof CodeModeError || codeOf(error) !== undefined;
      if (!isExpected) traceIgnored(`answering ${method}`, error);
      await sendMessage(stdout, { type: "failure", id, failure: toFailure(error) });
    } finally {
      open.delete(id);
    }
  }

  function receive(head: Head<ToResponder>, body: Buffer): void {
    const { id } = head;
    if (head.type === "cancel") {
      open.get(id)?.abort(cancelledError());
      return;
    }
    const parts = arriving.get(id) ?? new Parts();
    if (head.type === "part") {
      parts.add(head, body);
      arriving.set(id, parts);
    } else {
      arriving.delete(id);
      void answer(id, head.method, parts.joinedWith(head.fields));
    }
  }

  const frames = new FrameReader({ head: Infinity, body: Infinity }, (head, body) => {
    receive(head as Head<ToResponder>, body);
  });
  stdin.on("data", (chunk: Buffer) => frames.push(chunk));
  stdin.on("end", onHostGone);
  stdin.on("error", onHostGone);
  stdout.on("error", onHostGone);
}
