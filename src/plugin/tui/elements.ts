// The terminal's elements, in the colours of the person's theme.

import { SyntaxStyle } from "@opentui/core";
import { createElement, insert, spread, useRenderer } from "@opentui/solid";
import { createMemo, mergeProps, onCleanup, untrack } from "solid-js";

export type Colour = object;

const scopes = {
  comment: ["comment"],
  keyword: ["keyword"],
  function: ["function", "constructor"],
  variable: ["variable", "property"],
  string: ["string"],
  number: ["number", "boolean", "constant"],
  type: ["type"],
  operator: ["operator"],
  punctuation: ["punctuation"],
};

export interface Palette {
  text: Colour;
  muted: Colour;
  panel: Colour;
  error: Colour;
  warning: Colour;
  success: Colour;
  added: Colour;
  removed: Colour;
  addedBackground: Colour;
  removedBackground: Colour;
  syntax: Record<keyof typeof scopes, Colour>;
}

export interface Look extends Palette {
  syntaxStyle: SyntaxStyle;
}

/** A function is drawn again when what it reads changes. */
export type Child = object | string | undefined | false | Child[] | (() => Child);

/** A property that has a getter follows it. */
export function element(tag: string, properties: object, ...children: Child[]): object {
  const made = createElement(tag);
  spread(made, properties, true);
  for (const child of children) insert(made, child, null);
  return made;
}

/** Draws again only when `read` gives another value, so that highlighting does not flicker. */
export function whenChanged<T>(read: () => T | undefined, draw: (value: T) => Child): Child {
  const value = createMemo(read);
  return createMemo(() => {
    const present = value();
    return present === undefined ? undefined : untrack(() => draw(present));
  });
}

export function lookOf(palette: Palette): Look {
  const rules = Object.entries(scopes).map(([token, scope]) => ({
    scope,
    style: { foreground: palette.syntax[token as keyof typeof scopes] },
  }));
  const plain = { scope: ["default"], style: { foreground: palette.text } };
  const syntaxStyle = SyntaxStyle.fromTheme([plain, ...rules], useRenderer().nativeScene);
  onCleanup(() => syntaxStyle.destroy());
  return { ...palette, syntaxStyle };
}

export const column = (properties: object, ...children: Child[]): object =>
  element("box", mergeProps({ flexDirection: "column", flexShrink: 0 }, properties), ...children);

export const row = (...children: Child[]): object => column({ flexDirection: "row", columnGap: 1 }, ...children);

export interface ScrollBox {
  scrollBy(amount: number, unit: "viewport"): void;
}

export function scrollBox(maxRows: () => number, properties: object, ...children: Child[]): ScrollBox {
  const sized = {
    // Otherwise a short content would be padded to the greatest height.
    contentOptions: { minHeight: 0 },
    get maxHeight() {
      return Math.max(4, maxRows());
    },
  };
  return element("scrollbox", mergeProps(sized, properties), column({}, ...children)) as ScrollBox;
}

/** In a row, it keeps its width. */
export const label = (text: string, fg: Colour): object => element("text", { fg, flexShrink: 0 }, text);

/** One row high, and cut at the edge. */
export const line = (text: string, fg: Colour): object =>
  element("text", { fg, wrapMode: "none", height: 1, flexShrink: 1 }, text);

export const paragraph = (text: string, fg: Colour): object => element("text", { fg, flexShrink: 0 }, text);

export function script(content: string, wraps: boolean, { text, muted, syntaxStyle }: Look): object {
  const wrapMode = wraps ? "char" : "none";
  const code = element("code", { filetype: "typescript", syntaxStyle, conceal: false, fg: text, wrapMode, content });
  return element("line_number", { fg: muted, minWidth: 3, paddingRight: 1, flexShrink: 0 }, code);
}

export function patch(diff: string, filetype: string | undefined, wraps: boolean, look: Look): object {
  return element("diff", {
    view: "unified",
    filetype,
    syntaxStyle: look.syntaxStyle,
    showLineNumbers: true,
    wrapMode: wraps ? "char" : "none",
    width: "100%",
    flexShrink: 0,
    fg: look.text,
    lineNumberFg: look.muted,
    addedBg: look.addedBackground,
    removedBg: look.removedBackground,
    addedLineNumberBg: look.addedBackground,
    removedLineNumberBg: look.removedBackground,
    addedSignColor: look.added,
    removedSignColor: look.removed,
    diff,
  });
}
