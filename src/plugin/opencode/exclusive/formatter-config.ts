// OpenCode 2 shows a plugin none of its config, so `formatter` is read from where OpenCode reads it.

import { readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { parse } from "jsonc-parser";
import * as z from "zod/mini";
import { homeFolder } from "../../../core/home.js";
import { attempt } from "../../../core/trace.js";
import { environment, flag, text } from "../../../core/validate.js";
import { allConfigs, globalConfigs, namedConfigs } from "../config-files.js";
import { type FormatterSetting, mergeSettings } from "./formatters.js";

const entry = z.partial(z.object({ disabled: flag, command: z.array(text), environment, extensions: z.array(text) }));
const config = z.object({ formatter: z.optional(z.union([flag, z.record(text, entry)])) });

function fillPlaceholders(value: string, folder: string): string {
  return value.replace(/\{(env|file):([^}]+)\}/g, (_, kind: string, name: string) => {
    if (kind === "env") return process.env[name] ?? "";
    const path = name.startsWith("~/") ? join(homeFolder(), name.slice(2)) : resolve(folder, name);
    return readFileSync(path, "utf8").trim();
  });
}

function settingIn(source: string, folder: string): FormatterSetting {
  const { formatter } = config.parse(parse(source.replace(/^\uFEFF/, "")) ?? {});
  if (typeof formatter !== "object") return formatter;
  const fill = (_: string, value: unknown): unknown =>
    typeof value === "string" ? fillPlaceholders(value, folder) : value;
  return JSON.parse(JSON.stringify(formatter), fill);
}

export function readFormatterSetting(directory: string): FormatterSetting {
  const { OPENCODE_CONFIG_PROJECT_DISABLE, OPENCODE_DISABLE_PROJECT_CONFIG, OPENCODE_CONFIG_CONTENT } = process.env;
  const skipsProject = /^(1|true)$/i.test(OPENCODE_CONFIG_PROJECT_DISABLE ?? OPENCODE_DISABLE_PROJECT_CONFIG ?? "");
  const paths = skipsProject ? [...globalConfigs(), ...namedConfigs()] : allConfigs(directory);
  // OpenCode itself reports a config that is wrong.
  const settings = [
    ...paths.map((path) => attempt(`reading ${path}`, () => settingIn(readFileSync(path, "utf8"), dirname(path)))),
    attempt("reading OPENCODE_CONFIG_CONTENT", () => settingIn(OPENCODE_CONFIG_CONTENT ?? "", directory)),
  ];
  return settings.reduce(mergeSettings, undefined);
}
