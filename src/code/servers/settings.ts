/** One entry of the `lsp` option, in the shape of OpenCode's setting. */
export interface LanguageServerOption {
  command: string[];
  /** Such as ".py". */
  extensions: string[];
  env?: Record<string, string>;
  initialization?: unknown;
}

/** OpenCode's own `lsp` setting. An entry for a server that it knows may leave out the extensions. */
export type LanguageServerSetting = boolean | Record<string, Partial<LanguageServerOption> & { disabled?: boolean }>;
