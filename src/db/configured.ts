// The option `databases`. No message here may quote a value of it.
import { invalid } from "../core/errors.js";
import { expandPath } from "../core/home.js";
import { distinctiveLength, passwordsIn, type Secret, secretsIn } from "../core/secrets.js";
import { isPlainObject } from "../core/values.js";
import type { ServerSource } from "./messages.js";

const engines = new Map<string, ServerSource["engine"]>([
  ["postgres", "postgres"],
  ["postgresql", "postgres"],
  ["mysql", "mysql"],
  ["mariadb", "mysql"],
]);

const serverEngine = (url: string): ServerSource["engine"] | undefined =>
  engines.get(/^(\w+):\/\//.exec(url)?.[1]?.toLowerCase() ?? "");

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

  get secrets(): Secret[] {
    return [...this.#urls].flatMap(([name, url]) =>
      secretsIn("databases", url).map(({ value }) => ({ name: `databases.${name}`, value })),
    );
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
