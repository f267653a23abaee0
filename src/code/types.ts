// What scripts give to `code` and get from it. The build cuts help() from this file too.

/** "fetchUser", "User.save" or "User::save". If several declarations have it, AMBIGUOUS_MATCH lists them, and `file` or `line` chooses. */
export type Name = string;
export interface Which {
  file?: string;
  line?: number;
}
export interface Declaration {
  file: string;
  line: number;
  endLine: number;
  name: Name;
  /** Such as function, method, class, interface, type, struct, enum, field, variable or module. */
  kind: string;
  signature: string;
  exported: boolean;
}
export interface Definition extends Declaration {
  text: string;
}
export interface Match {
  file: string;
  line: number;
  endLine: number;
  text: string;
  /** By name, without dollars. */
  vars: Record<string, string>;
  /** The nodes of each $$$ capture. */
  lists: Record<string, string[]>;
}
export interface Diagnostic {
  file: string;
  line: number;
  /** From 1. */
  column: number;
  severity: "error";
  message: string;
  /** Such as 2322 or "reportMissingImports". */
  code?: string | number;
}
