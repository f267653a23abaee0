// Lays our caches over the user's, and a fork's over both. Each overlay is mounted over our own folder for that cache, in
// a namespace that the sandboxes start in, so a profile is the same with overlays and without.

import { mkdirSync, statSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { CodeModeError } from "../core/errors.js";
import { birthOf, lstatOrNothing, makePrivateFolder, namesOf } from "../core/files.js";
import { tryLock } from "../core/lock.js";
import { pinned } from "../core/pin.js";
import type { Project } from "../core/project.js";
import { oneLine } from "../core/text.js";
import { attempt, ignoring, traceIgnored } from "../core/trace.js";
import { cargoVariables, withoutLayers, yarnVariables } from "./cache-variables.js";
import { type CacheView, cachesInPlace, inPlace, type PrivateCache, privateCaches } from "./caches.js";
import type { Enforcer } from "./enforcer.js";
import { runProgram } from "./launcher.js";
import { type Overlay, type OverlayLayer, Overlays, unmount, upperFolder } from "./overlay.js";
import { type Allowances, copyProfile } from "./profiles.js";
import type { Cache } from "./toolchains.js";

export interface ForkFolder {
  /** All that is the fork's lies in this. */
  folder: string;
  /** Has its view of the project, unless it is a copy. */
  overlay?: Overlay;
}

/**
 * A set of upper folders. Two mounts of one would be incoherent, so all that one host runs shares one mount, and each
 * host claims a slot of its own. It reads the other slots as lower folders.
 */
interface Slot {
  number: number;
  release(): void;
}

interface ProjectLayers {
  /** Which folders are mounted. */
  key: string;
  slot: Slot;
  /** Undefined where none can be had. */
  mounting: Promise<Overlay | undefined>;
}

interface ForkLayers {
  overlay?: Overlay;
  /** Our folders that it uses at the project's paths for them. */
  inPlace: string[];
}

/** These are lower folders from the start, so that a host also sees what one that starts later installs. */
const usualSlots = 4;

/** Removes each file of ours that the user has installed again since, so that it does not cover the newer one. */
function removeOutdated(ours: string, users: string): void {
  for (const name of namesOf(ours)) {
    const [own, theirs] = [ours, users].map((folder) => lstatOrNothing(join(folder, name)));
    if (!own || !theirs) continue;
    if (own.isDirectory()) removeOutdated(join(ours, name), join(users, name));
    else if (theirs.ctimeMs > own.ctimeMs) unlinkSync(pinned(join(ours, name)));
  }
}

/** One host's layers over a project's caches. */
export class CacheLayers {
  readonly #overlays = new Overlays();
  /** The last is in use. A service may still be running in an earlier one. */
  readonly #mounted: ProjectLayers[] = [];
  /** By a fork's folder. */
  readonly #forks = new Map<string, Promise<ForkLayers>>();
  readonly #folder: string;
  /** Without mounts a slot holds home folders, so that one host after another has the same HOME. */
  #homeSlot: Slot | undefined;

  constructor(
    private readonly project: Project,
    private readonly allowances: Allowances,
  ) {
    this.#folder = join(project.caches, "layers");
  }

  #caches(moved: Cache[]): PrivateCache[] {
    const { worktree, caches } = this.project;
    return privateCaches({ ...this.allowances, worktree, moved, folder: join(caches, "packages") });
  }

  #claimSlot(): Slot {
    for (let number = 0; ; number++) {
      const claims = join(this.#folder, String(number), "claims");
      const release = tryLock(claims);
      if (release) return { number, release };
    }
  }

  /** Every slot's folder for `cache`, with that of the slot in use first. */
  #slotFolders({ source }: PrivateCache, own = this.#mounted.at(-1)?.slot.number ?? 0): string[] {
    const count = Math.max(usualSlots, namesOf(this.#folder).length);
    const numbers = new Set([own, ...Array(count).keys()]);
    const folders = Array.from(numbers, (number) => join(this.#folder, String(number), basename(source)));
    for (const folder of folders) makePrivateFolder(upperFolder({ folder }));
    return folders;
  }

  #layerOver(cache: PrivateCache, folder: string, slotFolders: string[]): OverlayLayer {
    const uppers = slotFolders.map((each) => upperFolder({ folder: each }));
    const { users, source } = cache;
    return { lowers: users ? [...uppers, users, source] : [source], folder, mountPoint: source };
  }

  /** Mounts anew only when the set of folders has changed. */
  async #projectOverlay(enforcer: Enforcer, caches: PrivateCache[]): Promise<Overlay | undefined> {
    const layered = caches.filter(({ users }) => users);
    if (layered.length === 0) return undefined;
    // A mount stays with the folder that it was made from, even when another has taken its name.
    const folders = layered.flatMap(({ users = "", source }) => [users, source]);
    const key = folders.map((folder) => `${folder} ${birthOf(statSync(folder))}`).join();
    const current = this.#mounted.at(-1);
    if (current?.key === key) {
      const overlay = await current.mounting;
      if (overlay?.holder.running !== false) return overlay;
      current.key = "";
      return this.#projectOverlay(enforcer, caches);
    }
    const slot = this.#claimSlot();
    const layers = layered.map((cache) => {
      const [own = "", ...others] = this.#slotFolders(cache, slot.number);
      return this.#layerOver(cache, own, others);
    });
    const mounting = this.#overlays.mount(layers, enforcer).catch((error) => {
      traceIgnored("mounting the user's caches", error);
      slot.release();
      return undefined;
    });
    this.#mounted.push({ key, slot, mounting });
    return mounting;
  }

  async warm(enforcer: Enforcer, moved: Cache[]): Promise<void> {
    await this.#projectOverlay(enforcer, this.#caches(moved));
  }

  async #projectView(enforcer: Enforcer, caches: PrivateCache[]): Promise<CacheView> {
    const layers = await this.#projectOverlay(enforcer, caches);
    if (!layers) return { caches };
    this.#removeOutdated(caches);
    await layers.forgetNames();
    return { caches, layers };
  }

  #removeOutdated(caches: PrivateCache[]): void {
    for (const cache of caches) {
      const { users, holds } = cache;
      if (!users || holds !== "installs") continue;
      for (const folder of this.#slotFolders(cache))
        attempt("removing outdated packages", () => removeOutdated(upperFolder({ folder }), users));
    }
  }

  /** A cache of builds, and one with nothing in it, needs no layer: the fork starts with an empty one. */
  async #mountFork(enforcer: Enforcer, caches: PrivateCache[], fork: ForkFolder): Promise<ForkLayers> {
    const needed = caches.filter(
      ({ holds, users, source }) => holds !== "builds" && (users || namesOf(source).length > 0),
    );
    if (needed.length === 0) return { inPlace: [] };
    this.#removeOutdated(needed);
    const layers = needed.map((cache) => {
      const folder = join(fork.folder, "cache-layers", basename(cache.source));
      return this.#layerOver(cache, folder, cache.users ? this.#slotFolders(cache) : []);
    });
    const overlay = await this.#overlays
      .mount(layers, enforcer, fork.overlay?.entry)
      .catch(ignoring("mounting a fork's caches"));
    if (overlay) return { overlay, inPlace: needed.map(({ source }) => source) };
    // A download is the same whoever makes it, so only the rest has to be copied.
    const shared = needed.filter(({ holds }) => holds === "packages").map(({ source }) => source);
    const copied = needed.map(({ source }) => source).filter((source) => !shared.includes(source));
    if (copied.length > 0) await copyInto(ownCaches(fork), copied, enforcer);
    return { inPlace: shared };
  }

  async #forkView(enforcer: Enforcer, all: PrivateCache[], fork: ForkFolder): Promise<CacheView> {
    const mounting = this.#forks.get(fork.folder) ?? this.#mountFork(enforcer, all, fork);
    this.#forks.set(fork.folder, mounting);
    const { overlay, inPlace } = await mounting;
    if (overlay?.holder.running === false)
      throw new CodeModeError(
        "EFAILED",
        "the process that kept the fork's caches has been killed.",
        "Make a new fork.",
      );
    const caches = all.map((cache) => {
      if (inPlace.includes(cache.source)) return cache;
      const source = join(ownCaches(fork), basename(cache.source));
      mkdirSync(source, { recursive: true });
      return { ...cache, source };
    });
    return { caches, layers: overlay };
  }

  /** A fork shares the project's caches here, but for those of builds. */
  #viewWithoutMounts(moved: Cache[], fork?: ForkFolder): CacheView {
    const { project } = this;
    const own = fork ? cargoVariables(project, ownCaches(fork)) : {};
    const forks = Object.values(own).map((path) => inPlace({ path }));
    for (const { path } of forks) makePrivateFolder(path);
    const shared = moved.filter(({ holds }) => !fork || holds !== "builds");
    const folder = join(project.caches, "linked");
    const caches = cachesInPlace({ ...this.allowances, worktree: project.worktree, moved: shared, folder });
    this.#homeSlot ??= this.#claimSlot();
    const homes = join(this.#folder, String(this.#homeSlot.number), "homes");
    return { caches: [...caches, ...forks], variables: { ...yarnVariables(project, caches), ...own }, homes };
  }

  /** `moved` are the caches that the user's settings name. */
  async view(enforcer: Enforcer | undefined, moved: Cache[], fork?: ForkFolder): Promise<CacheView> {
    const { project } = this;
    if (!enforcer) return { caches: [], variables: fork && cargoVariables(project, ownCaches(fork)) };
    if (!enforcer.hasMounts) return this.#viewWithoutMounts(moved, fork);
    const all = this.#caches(moved);
    const { caches, layers } = fork
      ? await this.#forkView(enforcer, all, fork)
      : await this.#projectView(enforcer, all);
    const variables = yarnVariables(project, caches);
    if (layers) return { caches, layers, variables };
    return withoutLayers(caches, variables);
  }

  /** Resolves once nothing is mounted from the fork's folder. End its processes first. */
  async endFork(folder: string): Promise<void> {
    const mounting = this.#forks.get(folder);
    this.#forks.delete(folder);
    const layers = await mounting?.catch(ignoring("making a fork's caches"));
    await unmount(layers?.overlay);
  }

  /** A slot is free only once its mount has gone. */
  async dispose(): Promise<void> {
    this.#homeSlot?.release();
    this.#homeSlot = undefined;
    for (const { mounting, slot } of this.#mounted.splice(0)) {
      const overlay = await mounting;
      await unmount(overlay);
      if (overlay) slot.release();
    }
  }
}

const ownCaches = ({ folder }: ForkFolder): string => join(folder, "caches");

/** Confined, because a command could swap a folder for a link while it is copied. */
async function copyInto(target: string, folders: string[], enforcer: Enforcer): Promise<void> {
  makePrivateFolder(target);
  const { exitCode, stderr } = await runProgram(["cp", "-a", "--reflink=auto", "--", ...folders, target], {
    confinement: { enforcer, profile: copyProfile(folders, target) },
    cwd: "/",
    env: { PATH: process.env.PATH ?? "" },
    maxBytes: 1_000_000,
  });
  // What is missing from a cache is fetched or made again.
  if (exitCode !== 0) traceIgnored("copying the caches into a fork", oneLine(stderr, 200));
}
