import type { Fork } from "./contract.js";

export const forkHandles = new WeakSet<object>();
export const isFork = (value: unknown): value is Fork & { value?: unknown } => forkHandles.has(value as object);
