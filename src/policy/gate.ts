import { CodeModeError } from "../core/errors.js";
import { clip } from "../core/text.js";
import type { Authority } from "./authority.js";
import { Prompts } from "./prompts.js";
import { isCatchAll, matches, type Policy, policyFor, type Rule, ruleFor } from "./rules.js";

export interface Subject {
  pattern: string;
  /** Other spellings of the same thing. A later, stricter rule for one of them decides. */
  aliases?: string[];
  /** It does nothing by itself, so only a rule that names it applies. */
  isHarmless?: boolean;
}

export interface Demand {
  permission: string;
  subjects: Subject[];
  always: string[];
  /** The subject could not be taken apart, so only the catch-all can allow it. */
  isOpaque?: boolean;
  /** Made only if somebody is asked. */
  metadata(): Record<string, unknown>;
}

/** The run that a person is being asked about. */
export interface PromptListener {
  /** Stops the run's clock while a person is asked, and starts it again. */
  pause(paused: boolean): void;
  /** Ends the run, whatever the script does. */
  onRefusal(error: CodeModeError): void;
}

const strictness = { allow: 0, ask: 1, deny: 2 };
/** Asking again for the same one of these within a run would tell the person nothing new. */
const remembered = new Set(["read", "external_directory", "glob", "grep"]);
const deniedHint = "The user's permission rules forbid this. Do not work around them; tell the user if it is needed.";

function judge(policy: Policy, { pattern, aliases = [] }: Subject): { rule: Rule; pattern: string } {
  let decided = { rule: ruleFor(policy, pattern), pattern };
  for (const alias of aliases) {
    const rule = ruleFor(policy, alias);
    const isLater = policy.indexOf(rule) > policy.indexOf(decided.rule);
    if (isLater && strictness[rule.action] > strictness[decided.rule.action]) decided = { rule, pattern: alias };
  }
  return decided;
}

const shown = (permission: string, pattern: string): string => `${permission} ${JSON.stringify(clip(pattern, 200))}`;
const ruleText = ({ permission, pattern, action }: Rule): string => `"${permission}": { "${pattern}": "${action}" }`;

/** Decides every effect of one run. */
export class Gate {
  readonly #policies = new Map<string, Policy>();
  readonly #approved = new Set<string>();
  readonly #prompts: Prompts | undefined;

  constructor(
    private readonly authority: Authority,
    private readonly granted: Rule[],
    private readonly signal: AbortSignal,
    private readonly run?: PromptListener,
  ) {
    this.#prompts = authority.ask && new Prompts(authority.ask, signal, (paused) => run?.pause(paused));
  }

  policy(permission: string): Policy {
    const policy = this.#policies.get(permission) ?? policyFor(this.authority.rules, permission);
    if (this.#policies.size < 1_000) this.#policies.set(permission, policy);
    return policy;
  }

  /** Whether this needs no prompt, by a rule or because a person has already agreed. */
  allows(permission: string, pattern: string): boolean {
    const { action } = ruleFor(this.policy(permission), pattern);
    return action === "allow" || (action === "ask" && this.#isAgreed(permission, pattern));
  }

  denies(permission: string, pattern: string): boolean {
    return ruleFor(this.policy(permission), pattern).action === "deny";
  }

  #isAgreed(permission: string, pattern: string): boolean {
    if (this.#approved.has(`${permission} ${pattern}`)) return true;
    return this.granted.some((rule) => rule.permission === permission && matches(rule.pattern, pattern));
  }

  /** Throws DENIED, or returns a promise if somebody must be asked first. All denials come before any prompt. */
  check(...demands: Demand[]): Promise<void> | undefined {
    const open = demands
      .map((demand) => ({ demand, patterns: this.#undecided(demand) }))
      .filter(({ patterns }) => patterns.length);
    return open.length > 0 ? this.#askAll(open) : undefined;
  }

  #undecided({ permission, subjects, isOpaque }: Demand): string[] {
    const whole = this.policy(permission);
    const policy = isOpaque ? (whole.filter((rule) => isCatchAll(rule) || rule.action !== "allow") as Policy) : whole;
    const patterns = new Set<string>();
    for (const subject of subjects) {
      const { rule, pattern } = judge(policy, subject);
      if (subject.isHarmless && isCatchAll(rule)) continue;
      if (rule.action === "allow" || (rule.action === "ask" && !isOpaque && this.#isAgreed(permission, pattern)))
        continue;
      if (rule.action === "deny") {
        throw new CodeModeError(
          "DENIED",
          `${shown(permission, pattern)} is denied by the rule ${ruleText(rule)}.`,
          deniedHint,
        );
      }
      if (!this.#prompts) {
        const message = `${shown(permission, pattern)} is denied: the rule is ${ruleText(rule)}, and there is nobody to ask.`;
        throw new CodeModeError("DENIED", message, deniedHint);
      }
      patterns.add(isOpaque && this.authority.matchesAgain ? `(unparsed) ${pattern}` : pattern);
    }
    return [...patterns];
  }

  async #askAll(open: { demand: Demand; patterns: string[] }[]): Promise<void> {
    for (const { demand, patterns } of open) {
      const { permission, always } = demand;
      const isAgreed = (): boolean =>
        !demand.isOpaque && patterns.every((pattern) => this.#isAgreed(permission, pattern));
      const decision = await this.#prompts?.ask(
        { permission, patterns, always, metadata: demand.metadata() },
        isAgreed,
      );
      this.signal.throwIfAborted();
      const what = shown(permission, patterns[0] ?? "");
      if (decision === "deny") throw new CodeModeError("DENIED", `${what} is denied by a rule.`, deniedHint);
      if (decision === "refuse") {
        const error = new CodeModeError("DENIED", `the user refused ${what}.`, "Stop, and ask the user how to go on.");
        this.run?.onRefusal(error);
        throw error;
      }
      if (decision === "always")
        this.granted.push(...always.map((pattern) => ({ permission, pattern, action: "allow" as const })));
      if (remembered.has(permission)) for (const pattern of patterns) this.#approved.add(`${permission} ${pattern}`);
    }
  }
}
