// The view in OpenCode 1's terminal, below the prompt. Its only slot above would replace the prompt itself.

import type { TuiPluginApi, TuiThemeCurrent } from "@opencode-ai/plugin/tui";
import { createControls, type Keys, openCommand } from "./controls.js";
import type { Palette } from "./elements.js";
import { createUndoDialog } from "./undo-dialog.js";
import { drawView, type Terminal } from "./view.js";

const awayKey = "code_mode.view.away";

function paletteOf(theme: TuiThemeCurrent): Palette {
  return {
    text: theme.text,
    muted: theme.textMuted,
    panel: theme.backgroundPanel,
    error: theme.error,
    warning: theme.warning,
    success: theme.success,
    added: theme.diffHighlightAdded,
    removed: theme.diffHighlightRemoved,
    addedBackground: theme.diffAddedBg,
    removedBackground: theme.diffRemovedBg,
    syntax: {
      comment: theme.syntaxComment,
      keyword: theme.syntaxKeyword,
      function: theme.syntaxFunction,
      variable: theme.syntaxVariable,
      string: theme.syntaxString,
      number: theme.syntaxNumber,
      type: theme.syntaxType,
      operator: theme.syntaxOperator,
      punctuation: theme.syntaxPunctuation,
    },
  };
}

export async function tui(api: TuiPluginApi): Promise<void> {
  function sessionID(): string | undefined {
    const route = api.route.current;
    return route.name === "session" ? (route.params?.sessionID as string) : undefined;
  }
  const palette = (): Palette => paletteOf(api.theme.current);
  const undo = createUndoDialog({
    sessionID,
    palette,
    isBusy: (id) => (api.state.session.status(id)?.type ?? "idle") !== "idle",
    show: (draw, onClose) => api.ui.dialog.replace(draw, onClose),
    close: () => api.ui.dialog.clear(),
  });
  const away = { get: () => api.kv.get(awayKey, false), set: (value: boolean) => api.kv.set(awayKey, value) };
  const controls = createControls(away, undo.ask);
  api.keymap.registerLayer({
    commands: controls.commands.map(({ id, title, slash, run }) => ({
      name: id,
      title,
      slashName: slash,
      category: "Code mode",
      namespace: "palette",
      run() {
        api.ui.dialog.clear();
        run();
      },
    })),
    bindings: controls.commands.map(({ id, key }) => ({ key, cmd: id })),
  });
  const layerOf = ({ areBound, bindings }: Keys): object => ({
    enabled: areBound,
    bindings: bindings.map(({ key, run }) => ({ key, cmd: run })),
  });
  api.keymap.registerLayer({ mode: "base", priority: 1, ...layerOf(controls.scrollKeys) });
  api.keymap.registerLayer({ priority: 2, ...layerOf(undo.keys) });
  const terminal: Terminal = {
    sessionID,
    palette,
    promptedAt: (sessionID) =>
      api.state.session.messages(sessionID).findLast(({ role }) => role === "user")?.time.created,
    openKeys: () =>
      api.keys.formatBindings(
        api.keymap.getCommandBindings({ visibility: "registered", commands: [openCommand] }).get(openCommand),
      ),
  };
  api.slots.register({
    slots: { app_bottom: () => drawView(terminal, controls, { paddingLeft: 2, paddingRight: 2 }) },
  });
}
