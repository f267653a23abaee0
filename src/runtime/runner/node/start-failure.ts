/** Whether it is the shell, or env, that complains of `file`. The Bash of macOS gives no line number. */
export function couldNotStart(file: string, stderr: string): boolean {
  const speaker = /^\S*\b(bash|sh|env): ((\S+ )?1: )?['‘]?/.exec(stderr)?.[0];
  if (speaker === undefined || !stderr.startsWith(file, speaker.length)) return false;
  return /^['’]?: /.test(stderr.slice(speaker.length + file.length));
}
