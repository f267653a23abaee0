// The parts that are used here of three packages that OpenCode's terminal lends to its plugins. Installing them for
// their types would bring 93 packages, at versions that fit only one version of OpenCode.

declare module "solid-js" {
  export function createSignal<T>(value: T): [() => T, (value: T) => void];
  export function createMemo<T>(compute: () => T): () => T;
  export function createEffect(run: () => void): void;
  export function mergeProps(...sources: object[]): object;
  export function onCleanup(run: () => void): void;
  export function untrack<T>(read: () => T): T;
}

declare module "@opentui/solid" {
  export function createElement(tag: string): object;
  export function spread(element: object, properties: object, skipChildren: boolean): void;
  export function insert(parent: object, child: unknown, marker: null): void;
  /** Only OpenCode 2's has a scene, which must own each style. */
  export function useRenderer(): { nativeScene?: object };
  export function useTerminalDimensions(): () => { width: number; height: number };
}

declare module "@opentui/core" {
  export function pathToFiletype(path: string): string | undefined;
  export class SyntaxStyle {
    static fromTheme(rules: { scope: string[]; style: { foreground: object } }[], owner?: object): SyntaxStyle;
    destroy(): void;
  }
}
