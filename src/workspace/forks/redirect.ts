// An unconfined copy lies at another path than the project, so what names the project's has to be led into the copy.

import type { ForkTree } from "./tree.js";
import { mirrored } from "./tree.js";

const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** Replaces the folder's path where it stands whole: `/app` in `/app/src`, but not in `/app2` or `/srv/app`. */
function replaceFolder(text: string, from: string, to: string): string {
  return text.replace(new RegExp(`(?<![\\w.-])${escaped(from)}(?![\\w.@+~\\u0080-\\uffff-])`, "g"), () => to);
}

/** A file's bytes are worked on as Latin-1, which keeps each of them. */
const asLatin1 = (path: string): string => Buffer.from(path).toString("latin1");

export function textIntoCopy(tree: ForkTree, text: string): string {
  const root = tree.roots[0] as string;
  return replaceFolder(text, root, mirrored(tree, root));
}

export function bytesIntoCopy(tree: ForkTree, data: Buffer): Buffer {
  const root = tree.roots[0] as string;
  return Buffer.from(replaceFolder(data.toString("latin1"), asLatin1(root), asLatin1(mirrored(tree, root))), "latin1");
}

/** The reverse. It gives `data` itself if that does not name the copy, or is binary. */
export function bytesOutOfCopy(tree: ForkTree, data: Buffer): Buffer {
  const root = tree.roots[0] as string;
  const copy = mirrored(tree, root);
  if (!data.includes(copy) || data.includes(0)) return data;
  return Buffer.from(data.toString("latin1").split(asLatin1(copy)).join(asLatin1(root)), "latin1");
}
