// The option `databases`. No message here may quote a value of it.
import { unescape as percentDecoded } from "node:querystring";
import { invalid } from "../core/errors.js";
import { expandPath } from "../core/home.js";
import { isPlainObject } from "../core/values.js";
import type { ServerSource } from "./messages.js";

const engines = new Map<string, ServerSource["engine"]>([
  ["postgres", "postgres"],
  ["postgresql", "postgres"],
  ["mysql", "mysql"],
  ["mariadb", "mysql"],
]);

/** A shorter password, such as "postgres" or "test", also occurs in PATH and NODE_ENV. */
const distinctiveLength = 12;

const serverEngine = (url: string): ServerSource["engine"] | undefined =>
  engines.get(/^(\w+):\/\//.exec(url)?.[1]?.toLowerCase() ?? "");

/** The URL's passwords, as written and percent-decoded. It is not parsed, because a malformed URL still contains them. */
function passwordsIn(url: string): string[] {
  const written = [/^\w+:\/\/[^:]*:(.+)@/s.exec(url)?.[1], /[?&]password=([^&]+)/.exec(url)?.[1]];
  return written.flatMap((password) => (password ? [password, percentDecoded(password)] : []));
}

function holdsPassword(variable: string, value: string, password: string): boolean {
  if (password.length >= distinctiveLength) return value.includes(password);
  if (value === password) return /pass|pw|secret/i.test(variable);
  return value.includes(`:${password}@`) || value.toLowerCase().includes(`password=${password.toLowerCase()}`);
}

export class ConfiguredDatabases {
  readonly #urls: Map<string, string>;

  constructor(
    option: Record<string, string> = {},
    private readonly directory: string,
  ) {
    const isRecord = typeof option === "object" && option !== null && isPlainObject(option);
    if (!isRecord || Object.values(option).some((url) => typeof url !== "string")) {
      throw invalid("databases must be an object of names to URLs.", 'Such as { "app": "postgres://…" }.');
    }
    this.#urls = new Map(Object.entries(option).map(([name, url]) => [name, url.trim()]));
  }

  get names(): string[] {
    return [...this.#urls.keys()];
  }

  /** A bad URL fails only the calls that use it: its variable may simply be unset on this machine. */
  find(name: string): ServerSource | { engine: "sqlite"; path: string } {
    const url = this.#urls.get(name) ?? "";
    const engine = serverEngine(url);
    if (engine) return { engine, url };
    const path = /^sqlite:(?:\/\/)?(.+)$/is.exec(url)?.[1];
    if (path) return { engine: "sqlite", path: expandPath(path, this.directory) };
    const fault = url === "" ? "is empty" : "does not start with postgres://, mysql:// or sqlite:";
    throw invalid(`its URL ${fault}.`, "Tell the user to check the option databases.");
  }

  /** Whether a variable of the environment gives away a server's URL or password. */
  isRevealedBy(variable: string, value: string): boolean {
    return [...this.#urls.values()]
      .filter(serverEngine)
      .some((url) => value.includes(url) || passwordsIn(url).some((each) => holdsPassword(variable, value, each)));
  }
}
