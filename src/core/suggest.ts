import { distance } from "fastest-levenshtein";

/** What other libraries call things that have another name here. */
const synonyms: Record<string, string[]> = {
  read: ["readfile", "readfilesync", "readtext", "readtextfile", "cat", "readjson"],
  readBytes: ["readbuffer", "readbinary"],
  lines: ["readlines", "createreadstream"],
  write: [
    "writefile",
    "writefilesync",
    "writetext",
    "writetextfile",
    "appendfile",
    "appendfilesync",
    "append",
    "writejson",
  ],
  edit: ["replace", "replaceinfile", "editfile", "multiedit"],
  replace: ["replaceall", "replaceinfiles", "sed"],
  patch: ["applypatch", "apply_patch", "applydiff"],
  oldText: ["old", "oldstring", "old_string", "old_str", "from", "find", "search"],
  newText: ["new", "newstring", "new_string", "new_str", "to", "replace", "replacement"],
  exists: ["existssync", "access", "pathexists"],
  list: ["readdir", "readdirsync", "ls", "listdir", "listfiles"],
  stat: ["statsync", "lstat", "lstatsync"],
  mkdir: ["mkdirsync", "mkdirp", "ensuredir"],
  remove: ["rm", "rmsync", "unlink", "unlinksync", "rmdir", "delete"],
  move: ["rename", "renamesync", "mv"],
  copy: ["cp", "cpsync", "copyfile", "copyfilesync"],
  bash: ["shell", "run", "execsync", "spawn"],
  glob: ["include", "includes", "pattern", "files", "find", "globs", "type"],
  grep: ["rg", "ripgrep"],
  ignore: ["exclude", "excludes"],
  caseInsensitive: ["ignorecase", "i", "casesensitive", "insensitive"],
  maxResults: ["limit", "max", "maxcount", "maxmatches"],
  allowMultiple: ["replaceall", "all", "global", "multiple"],
  startLine: ["start", "from"],
  endLine: ["end", "to"],
  context: ["contextlines", "before", "after"],
  directoriesOnly: ["onlydirectories", "dirs"],
  cwd: ["path", "dir", "directory", "workdir"],
  path: ["cwd", "dir", "directory", "paths", "file"],
  input: ["stdin"],
  timeout: ["timeoutms"],
  check: ["reject", "throw", "throwonerror", "nothrow"],
  staged: ["cached"],
  branch: ["currentbranch"],
};

const sorted = (name: string): string => [...name].sort().join("");

/** The known name that `wrong` most likely meant. */
export function nearest(wrong: string, known: string[]): string | undefined {
  const lower = wrong.toLowerCase();
  const synonym = known.find((name) => Object.hasOwn(synonyms, name) && synonyms[name]?.includes(lower));
  if (synonym) return synonym;
  let best: string | undefined;
  let least = Math.max(1, Math.floor(wrong.length / 3)) + (wrong.length > 3 ? 2 : 1);
  for (const name of known) {
    // Swapped letters are one slip, though they are two edits.
    const isSwap = name.length === wrong.length && sorted(name) === sorted(wrong);
    const apart = Math.max(0, distance(lower, name.toLowerCase()) - (isSwap ? 1 : 0));
    if (apart < least && apart < name.length - 1) [best, least] = [name, apart];
  }
  return best;
}
