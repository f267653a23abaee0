// Node's functions come in synchronous, promise and callback forms. Each is written once, as a generator of host calls.

import type { Context } from "../../../sdk/context.js";
import type { InputOf, Operation, OutputOf } from "../../../sdk/operation.js";
import { callSync } from "../channel.js";

export type Steps<T> = Generator<[Operation, unknown], T, unknown>;

export function* ask<Declared extends Operation>(
  operation: Declared,
  input: InputOf<Declared>,
): Steps<OutputOf<Declared>> {
  return (yield [operation, input]) as OutputOf<Declared>;
}

export function runSync<T>({ local, calls }: Context, steps: Steps<T>): T {
  let step = steps.next();
  while (!step.done) {
    let reply: unknown;
    try {
      const [operation, input] = step.value;
      local.onCall(operation);
      const transaction = operation.changes ? calls.transaction : undefined;
      reply = callSync(operation, input, { workspace: calls.fork?.workspace, transaction });
    } catch (error) {
      step = steps.throw(error);
      continue;
    } finally {
      local.forget();
    }
    step = steps.next(reply);
  }
  return step.value;
}

export function runAsync<T>({ host, calls }: Context, steps: Steps<T>, signal?: AbortSignal): Promise<T> {
  const site = new Error();
  const drive = async (): Promise<T> => {
    let step = steps.next();
    while (!step.done) {
      step = await host.call(step.value[0], step.value[1], signal).then(
        (reply) => steps.next(reply),
        (error) => steps.throw(error),
      );
    }
    return step.value;
  };
  return calls.track(drive).catch((error) => {
    if (error instanceof Error) error.stack = `${error}\n${site.stack?.replace(/^.*\n/, "")}`;
    throw calls.failed(error);
  });
}

/** Calls back outside the promise, so that a throw in the callback is an uncaught exception, as in Node. */
export function withCallback<T>(promise: Promise<T>, callback: (error: unknown, value?: T) => void): void {
  promise.then(
    (value) => process.nextTick(callback, null, value),
    (error) => process.nextTick(callback, error),
  );
}
