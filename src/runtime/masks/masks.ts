// Puts a mask in the place of each secret, in the texts that one run gives to a model or to the view.

import { join } from "node:path";
import { smallText } from "../../core/files.js";
import { once } from "../../core/once.js";
import { commonGitFolder, hasRepository, type Project } from "../../core/project.js";
import { inSlices } from "../../core/queues.js";
import { type Occurrence, occurrencesOf, replaceOccurrences } from "../../core/redact.js";
import { type Secret, secretsIn } from "../../core/secrets.js";
import { ignoring } from "../../core/trace.js";
import type { Databases } from "../../db/databases.js";
import type { Access } from "../../policy/access.js";
import type { SandboxPlan } from "../../sandbox/plan.js";
import type { Masking } from "../../sdk/handler.js";
import { gitAsker } from "../../workspace/files/ask-git.js";
import { plainText } from "../report/truncate.js";
import type { EnvFiles } from "./env-files.js";

export interface SecretSources {
  project: Project;
  sandbox: SandboxPlan;
  databases: Databases;
  envFiles: EnvFiles;
}

export const maskStart = "[secret:";
const mostSpellings = 3;

/** A project may have a mask in its own files. It then gets the next spelling, so that its text stays ordinary text. */
const spellingsFor = (name: string): string[] =>
  Array.from({ length: mostSpellings }, (_, index) => `${maskStart}${name}${index > 0 ? `#${index + 1}` : ""}]`);

const linesOf = (text: string): string[] => text.split(/[\r\n]+/).filter(Boolean);

/** People keep a token in a remote's URL, which `git remote -v` and a failed push print. */
function remotesSecrets(project: Project): Secret[] {
  const config = smallText(join(commonGitFolder(project), "config"));
  return config.split("\n").flatMap((line) => secretsIn("git:remote", line));
}

export class Masks implements Masking {
  /** Those that are not from `.env` files. */
  #others: Secret[] = [];
  /** Whether a committed file holds the line. */
  readonly #committed = new Map<string, Promise<boolean>>();

  constructor(
    private readonly sources: SecretSources,
    private readonly access: Access,
  ) {}

  /** Finds the secrets. A run waits for it before its script starts, since that may remove or rewrite a `.env` file. */
  readonly load = once(async (): Promise<void> => {
    const { project, sandbox, databases, envFiles } = this.sources;
    const [settings] = await Promise.all([
      sandbox.userSettings().catch(ignoring("reading the user's settings")),
      envFiles.refresh(),
    ]);
    const variables = Object.entries(process.env).flatMap(([name, value = ""]) => secretsIn(name, value));
    this.#others = [
      ...variables,
      ...(settings?.secrets ?? []),
      ...databases.configured.secrets,
      ...remotesSecrets(project),
    ];
    const readable = [...envFiles.secrets.keys()].filter((path) => this.access.mayRead(path));
    if (readable.length > 0) await this.access.reviewReads(readable).catch(ignoring("reviewing .env files"));
  });

  /** The name of each value. A file that a person has let this run read is no longer withheld. */
  async #names(): Promise<Map<string, string>> {
    await this.load();
    const withheld = [...this.sources.envFiles.secrets].filter(([path]) => !this.access.mayRead(path));
    const all = [...withheld.flatMap(([, secrets]) => [...secrets.values()]), ...this.#others];
    return new Map(all.toReversed().map(({ name, value }) => [value, name]));
  }

  /** It searches HEAD and not the files as they are, or a command that copied a secret into one would unmask it. */
  async #searchCommitted(lines: string[]): Promise<string> {
    const { project, sandbox } = this.sources;
    if (!hasRepository(project.worktree)) return "";
    const args = ["grep", "--fixed-strings", "--only-matching", "--text", "-h", "-f", "-", "HEAD", "--"];
    const found = await gitAsker(await sandbox.forGitQueries())(project.worktree, args, `${lines.join("\n")}\n`, 1);
    return found.toString();
  }

  /** Those of the texts that the repository holds. One git answers for all that it has not been asked about. */
  async #committedAmong(texts: string[]): Promise<Set<string>> {
    const unknown = [...new Set(texts.flatMap(linesOf))].filter((line) => !this.#committed.has(line));
    if (unknown.length > 0) {
      const searching = this.#searchCommitted(unknown).catch(ignoring("searching the committed files"));
      const holds = async (line: string): Promise<boolean> => (await searching)?.includes(line) === true;
      for (const line of unknown) this.#committed.set(line, holds(line));
    }
    const committed = new Set<string>();
    for (const text of texts) {
      const answers = await Promise.all(linesOf(text).map((line) => this.#committed.get(line)));
      if (answers.every(Boolean)) committed.add(text);
    }
    return committed;
  }

  /** The mask of each of the values that needs one. */
  async #masksFor(secrets: [value: string, name: string][]): Promise<Map<string, string>> {
    const committed = await this.#committedAmong(secrets.flatMap(([value, name]) => [value, ...spellingsFor(name)]));
    const masks = new Map<string, string>();
    for (const [value, name] of secrets) {
      const spellings = spellingsFor(name);
      const mask = spellings.find((spelling) => !committed.has(spelling)) ?? (spellings[0] as string);
      if (!committed.has(value)) masks.set(value, mask);
    }
    return masks;
  }

  /** For texts that may have been cut with no mark. */
  applyToExcerpts(texts: string[]): Promise<string[]> {
    return this.apply(texts, true);
  }

  /** The texts with their masks. */
  async apply(texts: string[], areExcerpts = false): Promise<string[]> {
    const names = await this.#names();
    if (names.size === 0) return texts;
    // Colours, such as grep's, may stand in the middle of a value.
    const plain = texts.map(plainText);
    const found: Occurrence[][] = [];
    const occurring = new Map<string, string>();
    for (const text of plain) {
      const inText: Occurrence[][] = [];
      await inSlices(names, ([value, name]) => {
        const occurrences = occurrencesOf(value, text, areExcerpts);
        inText.push(occurrences);
        if (occurrences.length > 0) occurring.set(value, name);
      });
      found.push(inText.flat());
    }
    const masks = await this.#masksFor([...occurring]);
    return texts.map((text, index) => {
      const masked = (found[index] ?? []).filter(({ value }) => masks.has(value));
      if (masked.length === 0) return text;
      return replaceOccurrences(plain[index] ?? "", masked, (value) => masks.get(value) ?? "");
    });
  }

  /** Looks again for `.env` files, after work that may have made or changed one. */
  async reload(): Promise<void> {
    await this.sources.envFiles.refresh();
  }

  async mask(text: string): Promise<string> {
    const [masked = ""] = await this.apply([text]);
    return masked;
  }

  /** Other text of a mask's shape is nothing of ours. */
  async masksIn(content: string | Buffer): Promise<string[]> {
    if (!content.includes(maskStart)) return [];
    const named = [...(await this.#names())].filter(([, name]) => content.includes(maskStart + name));
    return [...new Set((await this.#masksFor(named)).values())].filter((mask) => content.includes(mask));
  }
}
