import { CodeModeError } from "../../core/errors.js";
import { oneLine } from "../../core/text.js";
import { check, optionsOf, word } from "../../core/validate.js";
import { unpack } from "../../core/values.js";
import type { Context } from "../context.js";
import type { Sdk } from "../sdk.js";
import { type AgentOptions, agentOperations, agentOptions } from "./contract.js";

const optionsSchema = optionsOf(agentOptions);

export function createAgent({ host, calls }: Context): Sdk["agent"] {
  return calls.define("agent", async (prompt: string, given?: AgentOptions): Promise<unknown> => {
    check(word, prompt, "prompt");
    const options = check(optionsSchema, given, "options");
    if (calls.transaction !== undefined) {
      const message = "a transaction cannot take back what a sub-agent does.";
      throw new CodeModeError(
        "UNSUPPORTED",
        message,
        "Call agent() before the transaction, and use its answer inside.",
      );
    }
    const expected = options?.schema && new (await import("./answer.js")).AnswerCheck(options.schema);
    const { id, data } = await host.call(agentOperations.start, { ...options, prompt });
    if (!expected) return unpack(data);

    const first = expected.judge(unpack(data));
    if (first.problem === undefined) return first.value;
    const answer = unpack((await host.call(agentOperations.correct, { id, problem: first.problem })).data);
    const second = expected.judge(answer);
    if (second.problem === undefined) return second.value;
    const said = typeof answer === "string" ? ` It said: ${oneLine(answer, 300)}` : "";
    const hint = "Simplify the schema, or catch the error so that the other answers are kept.";
    throw new CodeModeError("EAGENT", `the answer missed the schema twice: ${second.problem}${said}`, hint);
  });
}
