// What the person has chosen to see, and the commands that change it.

import { createSignal } from "solid-js";

export interface ViewCommand {
  id: string;
  title: string;
  slash: string;
  key: string;
  run(): void;
}

/** A choice that OpenCode keeps between its starts. */
export interface Setting {
  get(): boolean;
  set(value: boolean): void;
}

/** What the view that is on the screen can do. */
export interface Mounted {
  step(by: number): void;
  scroll(pages: number): void;
  /** The id of the run that the person has turned to. */
  pickedRunId(): string | undefined;
}

export interface Keys {
  bindings: { key: string; run(): void }[];
  /** They take the keys from OpenCode, so they are bound only while this holds. */
  areBound(): boolean;
}

export const openCommand = "code_mode.view.open";

export interface Controls {
  isOpen(): boolean;
  /** It is open on the whole conversation's changes. */
  showsChanges(): boolean;
  isAway(): boolean;
  toggleOpen(): void;
  mounted?: Mounted;
  commands: ViewCommand[];
  scrollKeys: Keys;
}

export function createControls(away: Setting, askToUndo: (pickedRunId?: string) => void): Controls {
  const [opened, open] = createSignal<"run" | "changes" | undefined>(undefined);
  const isOpen = (): boolean => opened() !== undefined;

  function toggleOpen(): void {
    open(away.get() || !isOpen() ? "run" : undefined);
    away.set(false);
  }

  function toggleChanges(): void {
    open(opened() === "changes" ? undefined : "changes");
    away.set(false);
  }

  function toggleAway(): void {
    open(undefined);
    away.set(!away.get());
  }

  function step(by: number): void {
    away.set(false);
    if (isOpen()) open("run");
    controls.mounted?.step(by);
  }

  const controls: Controls = {
    isOpen,
    isAway: away.get,
    toggleOpen,
    showsChanges: () => opened() === "changes",
    commands: [
      { id: openCommand, title: "Open or close the script view", slash: "script", key: "<leader>v", run: toggleOpen },
      {
        id: "code_mode.view.hide",
        title: "Hide or show the script view",
        slash: "script-hide",
        key: "<leader>z",
        run: toggleAway,
      },
      {
        id: "code_mode.view.earlier",
        title: "Show the script before",
        slash: "script-earlier",
        key: "<leader>k",
        run: () => step(-1),
      },
      {
        id: "code_mode.view.later",
        title: "Show the script after",
        slash: "script-later",
        key: "<leader>j",
        run: () => step(1),
      },
      {
        id: "code_mode.view.changes",
        title: "Show all that scripts changed",
        slash: "script-changes",
        key: "<leader>d",
        run: toggleChanges,
      },
      {
        id: "code_mode.view.undo",
        title: "Take back a script's changes",
        slash: "script-undo",
        key: "<leader>p",
        run: () => askToUndo(controls.mounted?.pickedRunId()),
      },
    ],
    scrollKeys: {
      areBound: () => isOpen() && controls.mounted !== undefined,
      bindings: [
        { key: "pageup", run: () => controls.mounted?.scroll(-1) },
        { key: "pagedown", run: () => controls.mounted?.scroll(1) },
      ],
    },
  };
  return controls;
}
