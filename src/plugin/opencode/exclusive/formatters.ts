// The formatters of OpenCode's config that have a command. Its built-in ones find their own, and tell no plugin.

import type { Formatter } from "../../../runtime/exclusive/duties.js";

interface Entry {
  disabled?: boolean;
  command?: string[];
  environment?: Record<string, string>;
  extensions?: string[];
}

export type FormatterSetting = boolean | Record<string, Entry> | undefined;

const scripts = "js jsx mjs cjs ts tsx mts cts";
const web = `${scripts} html htm css scss sass less vue svelte json jsonc yaml yml toml xml md mdx graphql gql`;
const ruby = "rb rake gemspec ru";

/** An entry with a built-in formatter's name has that one's extensions, unless it gives its own. */
const builtInExtensions = new Map(
  Object.entries({
    air: "R",
    biome: web,
    "clang-format": "c cc cpp cxx c++ h hh hpp hxx h++ ino C H",
    cljfmt: "clj cljs cljc edn",
    dart: "dart",
    dfmt: "d",
    gleam: "gleam",
    gofmt: "go",
    htmlbeautifier: "erb",
    ktlint: "kt kts",
    latexindent: "tex",
    mix: "ex exs eex heex leex neex sface",
    nixfmt: "nix",
    ocamlformat: "ml mli",
    ormolu: "hs",
    oxfmt: scripts,
    pint: "php",
    prettier: web,
    rubocop: ruby,
    ruff: "py pyi",
    rustfmt: "rs",
    shfmt: "sh bash",
    standardrb: ruby,
    terraform: "tf tfvars",
    uv: "py pyi",
    zig: "zig zon",
  }),
);

export function formattersOf(setting: FormatterSetting): Formatter[] {
  if (typeof setting !== "object") return [];
  return Object.entries(setting).flatMap(([name, { disabled, command, environment = {}, extensions }]) => {
    if (disabled || !command?.length) return [];
    const builtIn = builtInExtensions.get(name)?.split(" ") ?? [];
    return [{ name, command, environment, extensions: extensions ?? builtIn.map((ending) => `.${ending}`) }];
  });
}

/** Two configs' settings as one: entry by entry, and within an entry key by key. */
export function mergeSettings(earlier: FormatterSetting, later: FormatterSetting): FormatterSetting {
  if (typeof later !== "object") return later ?? earlier;
  const merged = typeof earlier === "object" ? { ...earlier } : {};
  for (const [name, entry] of Object.entries(later)) {
    const environment = { ...merged[name]?.environment, ...entry.environment };
    merged[name] = { ...merged[name], ...entry, environment };
  }
  return merged;
}
