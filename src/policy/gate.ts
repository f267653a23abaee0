import { CodeModeError } from "../core/errors.js";
import { inSlices } from "../core/queues.js";
import { clip } from "../core/text.js";
import { trace } from "../core/trace.js";
import type { Authority, Review, Ruling } from "./authority.js";
import { ownPermissions, ownRules } from "./own-permissions.js";
import { type Disk, spelledRules } from "./path-rules.js";
import { Prompts } from "./prompts.js";
import { combiningReads, objections } from "./review.js";
import { isCatchAll, matches, type Policy, policyFor, type Rule, ruleFor, strictness } from "./rules.js";

export interface Subject {
  pattern: string;
  /** Other spellings of the same thing. A later, stricter rule for one of them decides. */
  aliases?: string[];
  /** It does nothing by itself, as a `cd` or a link's name, so only a rule that names it applies. */
  isHarmless?: boolean;
}

export interface Demand {
  permission: string;
  /** There may be many thousands, so they are made as they are judged. */
  subjects: Iterable<Subject>;
  always: string[];
  /** The subject could not be taken apart, so only the catch-all can allow it. */
  isOpaque?: boolean;
  /** Made only if somebody is asked. */
  metadata(): Promise<Record<string, unknown>> | Record<string, unknown>;
  /** What the trace shows, where the patterns could hold a secret. */
  traced?: string;
  /** Why one of our own permissions is needed, as a sentence for the person and for a denial. */
  reason?: string;
}

/** The run that a person is being asked about. */
export interface PromptListener {
  /** Stops the run's clock while a person is asked, and starts it again. */
  pause(paused: boolean): void;
  /** Ends the run, whatever the script does. */
  onRefusal(error: CodeModeError): void;
}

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

function denial({ permission, reason }: Demand, pattern: string, rule: Rule, advice?: string): CodeModeError {
  const what = shown(permission, pattern);
  const message =
    rule.action === "deny"
      ? `${what} is denied by the rule ${ruleText(rule)}.`
      : `${what} is denied: the rule is ${ruleText(rule)}, and there is nobody to ask.`;
  return new CodeModeError("DENIED", [message, reason, advice].filter(Boolean).join(" "), advice ?? deniedHint);
}

/** For one of our own permissions. No rule of the user's need be behind it, so it says which one would allow it. */
function unanswered({ permission, always, reason }: Demand, pattern: string): CodeModeError {
  const allowing = (always.length > 0 ? always.slice(0, 5) : ["*"]).map((each) => `${JSON.stringify(each)}: "allow"`);
  const sentences = [
    `${shown(permission, pattern)} is denied: it needs the user's approval, and there is nobody to ask.`,
    reason,
    `The permission rule "${permission}": { ${allowing.join(", ")} } allows it.`,
  ];
  return new CodeModeError("DENIED", sentences.filter(Boolean).join(" "), "Do not work around this; tell the user.");
}

function hostDenial(permission: string, pattern: string, { reason }: Ruling): CodeModeError {
  const message = `${shown(permission, pattern)} is denied by the host${reason ? `: ${reason}` : ""}.`;
  return new CodeModeError("DENIED", message, deniedHint);
}

/** The patterns of one demand that the listed rules have not denied, for the host to review. */
interface Passed {
  allowed: Set<string>;
  /** A person has been asked, or is about to be. */
  asked: Set<string>;
  /** Other spellings, which the host's own tool would not have put to it. */
  aliases: Set<string>;
}

/** Decides every effect of one run. */
export class Gate {
  readonly #policies = new Map<string, Policy>();
  readonly #approved = new Set<string>();
  readonly #withheld = new Set<string>();
  readonly #prompts: Prompts | undefined;
  readonly #review: Review | undefined;

  constructor(
    readonly authority: Authority,
    private readonly disk: Disk,
    private readonly granted: Rule[],
    private readonly signal: AbortSignal,
    private readonly run?: PromptListener,
  ) {
    this.#prompts = authority.ask && new Prompts(authority.ask, signal, (paused) => run?.pause(paused));
    this.#review = authority.review && combiningReads(authority.review);
  }

  policy(permission: string): Policy {
    const known = this.#policies.get(permission);
    if (known) return known;
    const { rules } = this.authority;
    const deciding = ownPermissions.includes(permission) ? ownRules(rules, permission) : rules;
    const policy = policyFor(spelledRules(deciding, permission, this.disk), permission);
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

  /** Puts many patterns to the host at once, so that `isWithheld` can tell which it objects to. */
  async review(permission: string, patterns: string[]): Promise<void> {
    const review = this.#review;
    if (!review) return;
    const policy = this.policy(permission);
    const groups = { allow: [] as string[], ask: [] as string[], deny: [] as string[] };
    await inSlices(patterns, (pattern) => void groups[ruleFor(policy, pattern).action].push(pattern), this.signal);
    for (const action of ["allow", "ask"] as const) {
      for await (const [pattern] of objections(review, permission, groups[action], action === "ask")) {
        this.signal.throwIfAborted();
        this.#withheld.add(`${permission} ${pattern}`);
      }
    }
  }

  isWithheld(permission: string, pattern: string): boolean {
    return this.#withheld.size > 0 && this.#withheld.has(`${permission} ${pattern}`);
  }

  #isAgreed(permission: string, pattern: string): boolean {
    if (this.#approved.has(`${permission} ${pattern}`)) return true;
    return this.granted.some((rule) => rule.permission === permission && matches(rule.pattern, pattern));
  }

  /** Rejects with DENIED unless the rules, or a person, allow it all. Every denial comes before any prompt. */
  async check(...demands: Demand[]): Promise<void> {
    const open = await this.#open(demands);
    if (open.length > 0) await this.#askAll(open);
  }

  async #open(demands: Demand[]): Promise<{ demand: Demand; patterns: string[] }[]> {
    const open: { demand: Demand; patterns: string[] }[] = [];
    for (const demand of demands) {
      const patterns = await this.#undecided(demand);
      if (patterns.length > 0) open.push({ demand, patterns });
    }
    return open;
  }

  /** Like `check`, but nobody is asked about `later` yet. Resolves to whether somebody must be. */
  async checkAllBut(later: Demand, ...demands: Demand[]): Promise<boolean> {
    const open = await this.#open(demands);
    const mustAsk = (await this.#undecided(later)).length > 0;
    await this.#askAll(open);
    return mustAsk;
  }

  /** The patterns that somebody must be asked about. */
  async #undecided(demand: Demand): Promise<string[]> {
    const { permission, subjects, isOpaque, traced } = demand;
    const passed: Passed | undefined = this.#review && {
      allowed: new Set(),
      asked: new Set(),
      aliases: new Set(),
    };
    const whole = this.policy(permission);
    const policy = isOpaque ? (whole.filter((rule) => isCatchAll(rule) || rule.action !== "allow") as Policy) : whole;
    const patterns = new Set<string>();
    let firstAllowed: string | undefined;
    await inSlices(subjects, (subject) => {
      const { rule, pattern } = judge(policy, subject);
      if (passed) {
        const isSettled = rule.action === "allow" && !this.#isAgreed(permission, subject.pattern);
        passed[subject.isHarmless ? "aliases" : isSettled ? "allowed" : "asked"].add(subject.pattern);
        for (const alias of subject.aliases ?? []) if (alias !== subject.pattern) passed.aliases.add(alias);
      }
      if (subject.isHarmless && isCatchAll(rule)) return;
      if (rule.action === "allow" || (rule.action === "ask" && !isOpaque && this.#isAgreed(permission, pattern))) {
        firstAllowed ??= pattern;
      } else if (rule.action === "ask" && this.#prompts) {
        patterns.add(isOpaque && this.authority.matchesAgain ? `(unparsed) ${pattern}` : pattern);
      } else {
        trace("permission", { permission, pattern: traced ?? pattern, decision: "deny", rule: ruleText(rule) });
        if (rule.action === "ask" && ownPermissions.includes(permission)) throw unanswered(demand, pattern);
        throw denial(demand, pattern, rule, this.authority.advise?.(permission, pattern, rule));
      }
    });
    if (passed) for (const pattern of await this.#putToHost(demand, passed)) patterns.add(pattern);
    if (firstAllowed !== undefined && patterns.size === 0)
      trace("permission", { permission, pattern: traced ?? firstAllowed, decision: "allow" });
    return [...patterns];
  }

  /** Rejects if the host denies any of them. Gives those that it wants a person asked about, though the rules do not. */
  async #putToHost({ permission, traced }: Demand, passed: Passed): Promise<string[]> {
    const review = this.#review;
    if (!review) return [];
    const toAsk: string[] = [];
    for (const group of ["allowed", "asked", "aliases"] as const) {
      for await (const [pattern, ruling] of objections(review, permission, [...passed[group]], group !== "allowed")) {
        if (ruling.action === "ask") {
          toAsk.push(pattern);
          continue;
        }
        // A host that denies everything it has not listed lists only one spelling, so denying another means nothing.
        if (group === "aliases" && (await review(permission, ["*"])).action === "deny") break;
        trace("permission", { permission, pattern: traced ?? pattern, decision: "deny", rule: ruling.reason });
        throw hostDenial(permission, pattern, ruling);
      }
    }
    return toAsk;
  }

  async #askAll(open: { demand: Demand; patterns: string[] }[]): Promise<void> {
    for (const { demand, patterns } of open) {
      const { permission, always, reason } = demand;
      const isAgreed = (): boolean =>
        !demand.isOpaque && patterns.every((pattern) => this.#isAgreed(permission, pattern));
      const request = {
        permission,
        patterns,
        always,
        metadata: { ...(await demand.metadata()), ...(reason && { reason }) },
      };
      const decision = await this.#prompts?.ask(request, isAgreed);
      trace("permission", { permission, pattern: demand.traced ?? patterns[0], decision, wasAsked: true });
      this.signal.throwIfAborted();
      const what = shown(permission, patterns[0] ?? "");
      if (decision === "deny" && ownPermissions.includes(permission)) throw unanswered(demand, patterns[0] ?? "");
      if (decision === "deny") throw new CodeModeError("DENIED", `${what} is denied by a rule.`, deniedHint);
      if (decision === "refuse") {
        const others = patterns.length > 1 ? ` and ${patterns.length - 1} more` : "";
        const error = new CodeModeError(
          "DENIED",
          `the user refused ${what}${others}.`,
          "Stop, and ask the user how to go on.",
        );
        this.run?.onRefusal(error);
        throw error;
      }
      if (decision === "always")
        this.granted.push(...always.map((pattern) => ({ permission, pattern, action: "allow" as const })));
      if (remembered.has(permission)) for (const pattern of patterns) this.#approved.add(`${permission} ${pattern}`);
    }
  }
}
