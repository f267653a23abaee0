// `git` as a function.
import { invalid } from "../../core/errors.js";
import { callError } from "../calls.js";
import type { Context } from "../context.js";
import { createShell } from "../shell/client.js";
import type { ShellOptions } from "../shell/contract.js";
import { fromTemplate } from "../shell/template.js";

const isTemplate = (value: unknown): value is TemplateStringsArray => Array.isArray(value) && "raw" in value;
export const isOptions = (value: unknown): value is object =>
  Object.prototype.toString.call(value) === "[object Object]";

/** Several values are a word each, but for a first such as "log --oneline", which is no command's name. */
function asCommandText(values: unknown[]): string {
  const [first, ...rest] = values;
  if (typeof first === "string" && rest.length === 0) return first;
  const [name, ...args] = values.flat();
  const isSeveral = typeof name === "string" && /^[\w =.-]+$/.test(name);
  const words = [...(isSeveral ? name.split(" ").filter(Boolean) : [name]), ...args];
  return values.flat().length > 0 ? fromTemplate(Object.assign(["", ""], { raw: ["", ""] }), [words]) : "";
}

function readCommand(given: unknown[]): { command: string; options?: ShellOptions } {
  const [first, ...rest] = given;
  const last = given.at(-1);
  const options = !isTemplate(first) && isOptions(last) ? last : undefined;
  const text = isTemplate(first) ? fromTemplate(first, rest) : asCommandText(options ? given.slice(0, -1) : given);
  const args = text.trimStart().replace(/^git(\s+|$)/, "");
  if (!args) throw invalid("it needs a command.", 'Write git("status", "--short").');
  return { command: `git ${args}`, options };
}

export function createGitCommand(context: Context): (...command: unknown[]) => Promise<string> {
  const { exec } = createShell(context);
  return async (...given) => {
    let call: ReturnType<typeof readCommand>;
    try {
      call = readCommand(given);
    } catch (error) {
      throw context.calls.failed(callError("git", given[0], error));
    }
    const { stdout } = await exec(call.command, { check: true, ...call.options });
    return stdout.replace(/\r?\n$/, "");
  };
}
