// What OpenCode does around its own tools, and gives a plugin no way to do around a script's calls.

import { getNodeValue } from "jsonc-parser";
import { traceIgnored } from "../../core/trace.js";
import {
  allConfigs,
  type ConfigFile,
  otherPlugins,
  ourEntries,
  readConfig,
} from "../../plugin/opencode/config-files.js";
import { exclusiveOf } from "../../plugin/opencode/exclusive/option.js";
import type { Finding } from "./finding.js";

const warning = (check: string, detail: string, remedy: string): Finding => ({
  check,
  status: "warning",
  detail,
  remedy,
});

type Entry = { disabled?: boolean; command?: string[] } | null;

/** The file whose word on a setting is the last, if that switches on an entry that `counts`. */
function fileEnabling(files: ConfigFile[], key: string, counts = (_: Entry): boolean => true): string | undefined {
  const settings = files.map(({ path, root }) => ({ path, value: root && getNodeValue(root)[key] }));
  const { path, value } = settings.findLast((setting) => setting.value !== undefined) ?? {};
  if (!value) return undefined;
  const isOn = value === true || Object.values<Entry>(value).some((entry) => !entry?.disabled && counts(entry));
  return isOn ? path : undefined;
}

export function checkUnhonoured(directory: string): Finding[] {
  let files: ConfigFile[];
  try {
    files = allConfigs(directory).map(readConfig);
  } catch (error) {
    traceIgnored("reading a config, which the plugin's check reports", error);
    return [];
  }
  const findings: Finding[] = [];
  const plugins = otherPlugins(files, directory);
  if (plugins.length > 0) {
    const detail = `the tool and shell hooks of ${plugins.join(", ")} do not see the calls inside a script`;
    findings.push(warning("plugins", detail, "If one of them guards files or commands, add a permission rule for it."));
  }
  const exclusive = files.flatMap(ourEntries).map(exclusiveOf).at(-1);
  const isExclusive = exclusive === true;
  const formatting = fileEnabling(files, "formatter", (entry) => !(isExclusive && entry?.command));
  if (formatting && isExclusive) {
    const detail = `${formatting} sets formatters without a command, which do not run after a script's edits`;
    findings.push(warning("formatter", detail, 'Give each a "command", with $FILE for the file.'));
  } else if (formatting) {
    const but = Array.isArray(exclusive) ? ", but for those with a command, for the agents in exclusive" : "";
    const detail = `${formatting} sets formatters, which do not run after a script's edits${but}`;
    findings.push(warning("formatter", detail, "Name the format command in AGENTS.md, so that the agent runs it."));
  }
  const diagnosing = fileEnabling(files, "lsp");
  if (diagnosing) {
    const detail = `${diagnosing} sets language servers, whose diagnostics do not follow a script's edits`;
    findings.push(
      warning("lsp", detail, "Name the type check or code.diagnostics() in AGENTS.md, so that the agent runs it."),
    );
  }
  return findings;
}
