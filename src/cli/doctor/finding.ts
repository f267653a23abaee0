/** A "warning" leaves scripts working with something missing; a "problem" does not. */
export type Finding = { check: string; detail: string } & (
  | { status: "ok" }
  | { status: "warning" | "problem"; remedy: string }
);
