// The languages that `code` can parse, and which file is in which.
import { extname } from "node:path";
import { CodeModeError } from "../core/errors.js";

/** Each language's extensions, by ast-grep's name for it. The copies that ast-grep reads get the first one. */
export const extensionsOf = {
  typescript: ["ts", "mts", "cts"],
  tsx: ["tsx"],
  javascript: ["js", "jsx", "mjs", "cjs"],
  python: ["py", "pyi"],
  go: ["go"],
  rust: ["rs"],
  java: ["java"],
  c: ["c"],
  cpp: ["cpp", "cc", "cxx", "h", "hpp", "hh", "hxx"],
  csharp: ["cs"],
  ruby: ["rb", "rake", "gemspec"],
  php: ["php"],
};

export type Language = keyof typeof extensionsOf;
export const languages = Object.keys(extensionsOf) as Language[];

/** Languages with no grammar here. A note names their files, while data and prose are skipped in silence. */
const otherCode = "vue svelte astro kt kts swift scala dart lua ex exs erl hs ml m mm zig pl ipynb".split(" ");

export const extensionOf = (file: string): string => extname(file).slice(1);

export const codeExtensions = [...Object.values(extensionsOf).flat(), ...otherCode];
export const isCode = (file: string): boolean => codeExtensions.includes(extensionOf(file));

const byExtension = new Map(
  languages.flatMap((language) => extensionsOf[language].map((extension) => [extension, language] as const)),
);

export const languageOf = (file: string): Language | undefined => byExtension.get(extensionOf(file));

export const isScript = (language: Language): boolean => ["typescript", "tsx", "javascript"].includes(language);

export function unsupported(subject: string): CodeModeError {
  return new CodeModeError(
    "UNSUPPORTED",
    `${subject} is not among the languages that code can parse: ${languages.join(", ")}.`,
    "Use grep and replace, which work on any text.",
  );
}

const otherNames = new Map<string, Language>([...byExtension, ["c++", "cpp"], ["c#", "csharp"], ["golang", "go"]]);

/** The language that the `lang` option names. */
export function languageNamed(name: string): Language {
  const lower = name.toLowerCase();
  const language = languages.find((each) => each === lower) ?? otherNames.get(lower);
  if (!language) throw unsupported(JSON.stringify(name));
  return language;
}

/** What `file` is parsed as where only `wanted` is searched, if it is searched at all. */
export function languageWithin(wanted: Language, file: string): Language | undefined {
  const own = languageOf(file);
  if (wanted === "c" && extensionOf(file) === "h") return "c";
  return own === wanted || (wanted === "typescript" && own === "tsx") ? own : undefined;
}
