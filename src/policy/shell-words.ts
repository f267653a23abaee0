const windows = process.platform === "win32";

const powerShellQuoted = (text: string): string => `'${text.replace(/['‘-‛]/g, "$&$&")}'`;

/** Bare, PowerShell would splat @a, make a list of a,b, split -a.b and take 1kb for a number. */
export const powerShellWord = (text: string): string =>
  /^([a-z_./][\w:./-]*|--?[a-z][\w-]*|[1-9]\d{0,8})$/i.test(text) && !/^\.\d/.test(text)
    ? text
    : powerShellQuoted(text);

export const singleQuoted = (text: string): string =>
  windows ? powerShellQuoted(text) : `'${text.replaceAll("'", "'\\''")}'`;

/** One shell word. Plain ones stay bare, so that permission rules and people read them as written. */
export function quote(text: string): string {
  if (windows) return powerShellWord(text);
  return /^[\w@%+:,./-]+$|^-[\w@%+:,./=-]+$/.test(text) ? text : singleQuoted(text);
}

export const commandLine = (argv: string[]): string => argv.map(quote).join(" ");
