// A definition is a declaration together with the doc comment and the decorators above it.
import type { Codebase } from "../codebase.js";
import { resolveName, type Sought } from "../resolve.js";
import { outerFirst, type Source, type Span } from "../source.js";
import type { Declaration } from "../types.js";
import { type Parsed, parse } from "./parsed.js";

/** Comments that are about the file or a region of it, even when a declaration follows at once. */
const aboutFile = [
  /^#!|^\/[/*]!|^\/\/\/\s*<(reference|amd)|^\/\/go:build/,
  /^\W*(@ts-(no)?check|@flow|@jsx\w*|@(vitest|jest)-environment|eslint-(disable|enable|env)|biome-ignore-all)(\s|\*|$)/,
  /^\W*(#(end)?region\b|global \w+(:|,|\s*\*\/))|@(file|fileoverview|module|packageDocumentation)\b/,
  /^#.*\bcoding[:=]|^#\s*(frozen_string_literal|ruff|flake8|mypy|pyright):/,
];
const licence = /copyright|\blicen[cs]ed? |@license|SPDX-/i;

/** The comments and decorators that stand directly above `start`, nearest first. */
function leadingNodes({ source, spans }: Parsed, start: number): Span[] {
  const decorators = new Set(spans("decorator"));
  const earlier = [...decorators, ...spans("comment")].filter(({ end }) => end <= start).sort(outerFirst);
  const leading: Span[] = [];
  let at = start;
  for (const node of earlier.reverse()) {
    // A comment within a decorator's arguments is part of that decorator.
    const isInDecorator = [...decorators].some((outer) => outer.start < node.start && node.end <= outer.end);
    if (isInDecorator) continue;
    const gap = source.text.slice(node.start + source.slice(node).trimEnd().length, at);
    if (gap.trim() !== "") break;
    if (!decorators.has(node)) {
      const endsLineOfCode = source.text.slice(source.lineStart(node.start), node.start).trim() !== "";
      if (endsLineOfCode || /\n\s*\n/.test(gap)) break;
    }
    leading.push(node);
    at = node.start;
  }
  return leading;
}

function isAboutFile(source: Source, comment: Span): boolean {
  return aboutFile.some((pattern) => pattern.test(source.slice(comment)));
}

/** Where the doc comment and the decorators of the code at `start` begin. It is `start` if there are none. */
export function leadStart(parsed: Parsed, start: number): number {
  const { source } = parsed;
  const leading = leadingNodes(parsed, start);
  const top = leading.at(-1)?.start ?? start;
  const opensFile = /^(#!.*|<\?php)?\s*$/.test(source.text.slice(0, top));
  const hasLicence = opensFile && licence.test(source.text.slice(top, start));
  let at = start;
  let hasDocBlock = false;
  for (const node of leading) {
    const text = source.slice(node);
    if (!/^(@|#\[)/.test(text)) {
      if (hasDocBlock || isAboutFile(source, node)) break;
      // A licence in line comments has its keyword on only some of its lines.
      const mayDocument = /^\/(\*\*|\/\/)/.test(text) && !licence.test(text);
      if (hasLicence && !mayDocument) break;
      hasDocBlock = text.startsWith("/**");
    }
    at = node.start;
  }
  return at;
}

export interface Defined {
  declaration: Declaration;
  isLocal: boolean;
  parsed: Parsed;
  /** The declaration alone. */
  own: Span;
  /** With its doc comment and decorators. */
  whole: Span;
}

export async function findDefinition(codebase: Codebase, sought: Sought): Promise<Defined> {
  const { declaration, isLocal, source, span } = await resolveName(codebase, sought);
  const parsed = await parse(codebase, source, { withLocals: isLocal });
  return { declaration, isLocal, parsed, own: span, whole: { start: leadStart(parsed, span.start), end: span.end } };
}
