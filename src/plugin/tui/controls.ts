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
}

export const openCommand = "code_mode.view.open";

export interface Controls {
  isOpen(): boolean;
  isAway(): boolean;
  toggleOpen(): void;
  mounted?: Mounted;
  commands: ViewCommand[];
  /** These take the keys from the transcript, so they are bound only while `takesKeys`. */
  scrollKeys: { key: string; run(): void }[];
  takesKeys(): boolean;
}

export function createControls(away: Setting): Controls {
  const [isOpen, setOpen] = createSignal(false);

  function toggleOpen(): void {
    setOpen(away.get() || !isOpen());
    away.set(false);
  }

  function toggleAway(): void {
    setOpen(false);
    away.set(!away.get());
  }

  function step(by: number): void {
    away.set(false);
    controls.mounted?.step(by);
  }

  const controls: Controls = {
    isOpen,
    isAway: away.get,
    toggleOpen,
    takesKeys: () => isOpen() && controls.mounted !== undefined,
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
    ],
    scrollKeys: [
      { key: "pageup", run: () => controls.mounted?.scroll(-1) },
      { key: "pagedown", run: () => controls.mounted?.scroll(1) },
    ],
  };
  return controls;
}
