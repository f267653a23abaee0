// Which values are secrets, by the name of their variable or their place in a URL.

import { isAbsolute } from "node:path";
import { unescape as percentDecoded } from "node:querystring";
import { lstatOrNothing } from "./files.js";

export interface Secret {
  /** Of the variable or the setting that holds it. */
  name: string;
  value: string;
}

/** A shorter value, such as "postgres" or "test", occurs in any text. */
export const distinctiveLength = 12;

const secretWord = /SECRET|TOKEN(?!IZ)|PASSW|PASSPHRASE|CREDENTIAL|(API|ACCESS|PRIVATE|MASTER)KEY|_PWD?(_|$)/;
const secretPart = /(^|_)(KEYS?|PASS|PAT|AUTH|AUTHORIZATION|BEARER|JWT|SALT|PEPPER|COOKIE|DSN|WEBHOOK)\d*(_|$)/;
/** Such a variable says where a secret is, or what kind it is. */
const aboutSecret = /_(FILE|PATH|DIR|SOCK|NAME|HOST|DOMAIN|TYPE|METHOD|PROVIDER|PREFIX|SUFFIX)$|^GIT_CONFIG_KEY_/;
const urls = /\b[a-z][\w+.-]{0,30}:\/\/[^\s"'<>,|]+/gi;
/** A variable that is yet to be filled in, a row of one letter, or a port and a path that were taken for a password. */
const noSecret = /^\$(\{[^}]*\}|[A-Z_][A-Z\d_]*)$|^(.)\2*$|^\d{2,5}\/[a-z/-]*$/;

function isSecretName(name: string): boolean {
  const parted = name.replace(/([a-z])([A-Z])/g, "$1_$2").replace(/\W/g, "_");
  const upper = parted.toUpperCase();
  return (secretWord.test(upper) || secretPart.test(upper)) && !aboutSecret.test(upper);
}

/** Whether it looks made by a machine, and not like the name of a repository or a route. */
function looksRandom(word: string): boolean {
  const hasLettersAndDigits = /\d/.test(word) && /[a-z]/i.test(word);
  const hasMixedCase = /[a-z]/.test(word) && /[A-Z].*[A-Z].*[A-Z]/.test(word);
  return hasLettersAndDigits || hasMixedCase || /[a-z]{16}/i.test(word) || /token|secret/i.test(word);
}

const andDecoded = (written: (string | undefined)[]): string[] =>
  written.flatMap((text) => (text ? [text, percentDecoded(text)] : []));

/** The URL's passwords, as written and percent-decoded. It is not parsed, because a malformed URL still contains them. */
export function passwordsIn(url: string): string[] {
  return andDecoded([/^[\w+.-]+:\/\/[^:]*:(.+)@/s.exec(url)?.[1], /[?&]password=([^&]+)/.exec(url)?.[1]]);
}

/** The logins of any URL, and with `inPath` the tokens that a mirror or a webhook has after its host. */
function secretsInUrl(url: string, inPath: boolean): string[] {
  const [, user = "", rest = ""] = /:\/\/(?:([^/:@]+)(?::[^/]*)?@)?[^/?]*(.*)/s.exec(url) ?? [];
  const [path = "", query = ""] = rest.split("?");
  const words = [user, ...(inPath ? path.split("/") : [])].filter(looksRandom);
  const parameters = Array.from(query.matchAll(/(?:([^&=]*)=)?([^&]+)/g))
    .filter(([, key = ""]) => inPath || isSecretName(key) || key === "sig")
    .map(([, , value]) => value);
  return [...passwordsIn(url), ...andDecoded([...words, ...parameters])];
}

function isPath(value: string): boolean {
  return /^(\.\.?|~)\//.test(value) || (isAbsolute(value) && lstatOrNothing(value) !== undefined);
}

/** A search prints a long key line by line, and a program takes the token out of "Bearer …" or out of a list. */
function withParts(value: string): string[] {
  const lines = value.split(/\r?\n|\\n/).map((line) => line.trim());
  return [value, ...lines.filter((line) => !line.startsWith("-----")), ...value.split(/[\s,"]+/).filter(looksRandom)];
}

/** The secrets that one variable or setting holds. `isMirror` says that its URLs are those of package mirrors. */
export function secretsIn(name: string, given: string, isMirror = false): Secret[] {
  const value = given.trim();
  if (value.length < distinctiveLength) return [];
  const isNamed = isSecretName(name);
  const found = (value.match(urls) ?? []).filter((url) => !url.startsWith("file:"));
  const values = found.flatMap((url) => secretsInUrl(url, isNamed || isMirror));
  // A password that is not percent-encoded may hold the very signs at which a URL in a text ends.
  if (found.length === 1) values.push(...passwordsIn(value));
  // As in a connection string, or Java's options.
  for (const [, password = ""] of value.matchAll(/(?:password|pwd|accountkey)=([^;&\s]+)/gi)) values.push(password);
  if (isNamed && value !== found[0] && !isPath(value)) values.push(...withParts(value));
  return [...new Set(values)]
    .filter((each) => each.length >= distinctiveLength && !noSecret.test(each))
    .map((each) => ({ name, value: each }));
}

/** The host's variables as the programs that it starts get them. With its server's password, one could answer its own prompts. */
export function inheritedEnvironment(): Record<string, string> {
  const { OPENCODE_SERVER_PASSWORD: _, ...inherited } = process.env;
  return inherited as Record<string, string>;
}
