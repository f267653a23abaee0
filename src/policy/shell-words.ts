const windows = process.platform === "win32";

export const singleQuoted = (text: string): string =>
  `'${windows ? text.replace(/['‘-‛]/g, "$&$&") : text.replaceAll("'", "'\\''")}'`;

/** One shell word. Plain ones stay bare, so that permission rules and people read them as written. */
export const quote = (text: string): string =>
  /^[\w@%+:,./-]+$|^-[\w@%+:,./=-]+$/.test(text) ? text : singleQuoted(text);

export const commandLine = (argv: string[]): string => argv.map(quote).join(" ");
