// The view in OpenCode 2's terminal, above the prompt.

import { ignoring } from "../../core/trace.js";
import { createControls, type Keys, openCommand, type Setting } from "./controls.js";
import type { Colour, Palette } from "./elements.js";
import { createUndoDialog } from "./undo-dialog.js";
import { drawView } from "./view.js";

type Sides = Record<"added" | "removed", Colour>;

interface Theme {
  text: { base: Colour; muted: Colour; feedback: Record<"error" | "warning" | "success", { base: Colour }> };
  background: { raised: { base: Colour } };
  diff: { highlight: Sides; background: Sides };
  syntax: Palette["syntax"];
}

/** The part of OpenCode 2's API for terminal plugins that is used here. */
interface Context {
  theme: Theme;
  data: {
    session: {
      status(sessionID: string): "idle" | "running";
      message: { list(sessionID: string): { type: string; time: { created: number } }[] };
    };
  };
  keymap: { layer(describe: () => object): void; shortcuts(id: string): readonly string[] };
  storage: { store<T>(key: string, options: { initial: T }): [T, (change: (draft: T) => void) => Promise<void>] };
  ui: {
    dialog: { show(render: () => unknown, onClose: () => void): void; clear(): void };
    router: { current(): { sessionID?: string } };
    slot(claim: { append: string; render(input: { sessionID: string }): unknown }): () => void;
  };
}

function paletteOf({ text, background, diff, syntax }: Theme): Palette {
  return {
    text: text.base,
    muted: text.muted,
    panel: background.raised.base,
    error: text.feedback.error.base,
    warning: text.feedback.warning.base,
    success: text.feedback.success.base,
    added: diff.highlight.added,
    removed: diff.highlight.removed,
    addedBackground: diff.background.added,
    removedBackground: diff.background.removed,
    syntax: { ...syntax },
  };
}

export function setup(host: Context): () => void {
  const [settings, change] = host.storage.store("view", { initial: { isAway: false } });
  const palette = (): Palette => paletteOf(host.theme);
  const undo = createUndoDialog({
    sessionID: () => host.ui.router.current().sessionID,
    palette,
    isBusy: (id) => host.data.session.status(id) === "running",
    show: (draw, onClose) => host.ui.dialog.show(draw, onClose),
    close: () => host.ui.dialog.clear(),
  });
  const away: Setting = {
    get: () => settings.isAway,
    set: (isAway) => void change((draft) => Object.assign(draft, { isAway })).catch(ignoring("saving a setting")),
  };
  const controls = createControls(away, undo.ask);
  const layerOf = ({ areBound, bindings }: Keys): object => ({
    enabled: areBound,
    commands: bindings.map(({ key, run }) => ({ bind: key, run })),
  });

  function render(input: { sessionID: string }): object {
    host.keymap.layer(() => ({
      mode: "global",
      commands: controls.commands.map(({ id, title, slash, key, run }) => ({
        id,
        title,
        group: "Code mode",
        palette: true,
        slash: { name: slash },
        bind: key,
        run,
      })),
    }));
    host.keymap.layer(() => ({ priority: 1, ...layerOf(controls.scrollKeys) }));
    host.keymap.layer(() => ({ mode: "global", priority: 2, ...layerOf(undo.keys) }));
    return drawView(
      {
        sessionID: () => input.sessionID,
        palette,
        promptedAt: (id) => host.data.session.message.list(id).findLast(({ type }) => type === "user")?.time.created,
        openKeys: () => host.keymap.shortcuts(openCommand)[0],
      },
      controls,
    );
  }

  return host.ui.slot({ append: "session.composer.top", render });
}
