export interface CallContext {
  sessionID: string;
  signal: AbortSignal;
}

export interface Tool {
  name: string;
  description: string;
  /** As JSON Schema, where they are known. */
  schemas(): Promise<{ input?: unknown; output?: unknown }>;
  /** The input as the tool takes it, or what is wrong with it. */
  parse(input: unknown): Promise<{ value: unknown; problem?: undefined } | { problem: string }>;
  call(input: unknown, context: CallContext): Promise<unknown>;
}

/** The tools of one namespace. */
export interface Source {
  /** `wanted` is a name that is about to be called, which makes a list without it out of date. */
  list(wanted?: string): Promise<Tool[]>;
  close?(): Promise<void>;
}
