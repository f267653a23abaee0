import { join } from "node:path";

export const memoriesFolder = (worktree: string): string => join(worktree, ".agents", "memories");

export const isMemoryName = (name: string): boolean => /^[^.].*\.md$/i.test(name);
