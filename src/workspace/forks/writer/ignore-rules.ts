// Git's ignore rules for one folder. Git itself cannot be asked: a fork may have changed its rules, or removed `.git`.

import type { Ignore } from "ignore";
import ignore from "ignore";
import { relativeTo } from "../../../core/paths.js";

export class IgnoreRules {
  /** The list that decides comes first. */
  constructor(private readonly lists: { folder: string; rules: Ignore }[] = []) {}

  /** With one more list, whose patterns start at `folder` and go before the others. */
  with(folder: string, text: Buffer | string | undefined): IgnoreRules {
    if (!text?.length) return this;
    const rules = ignore({ ignorecase: false, allowRelativePaths: true }).add(text.toString());
    return new IgnoreRules([{ folder, rules }, ...this.lists]);
  }

  ignores(path: string, isFolder: boolean): boolean {
    for (const { folder, rules } of this.lists) {
      const { ignored, unignored } = rules.test(relativeTo(folder, path) + (isFolder ? "/" : ""));
      if (ignored || unignored) return ignored;
    }
    return false;
  }
}
