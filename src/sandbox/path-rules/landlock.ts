// The last step on Linux without bwrap: a helper that puts itself under Landlock, and then becomes the program.
// The arguments are a LandlockRequest as JSON, and the program's command line. The numbers are from <linux/landlock.h>.

import { closeSync, fstatSync, openSync, readdirSync, readlinkSync, realpathSync, writeSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { DataType, load, open } from "ffi-rs";
import { unlessUnreachable } from "../../core/files.js";
import { isInside } from "../../core/paths.js";
import { type LandlockRequest, passedPrefix } from "./landlock-request.js";

const systemCalls = { createRuleset: 444, addRule: 445, restrictSelf: 446 };
const versionQuery = 1;
const pathBeneath = 1;

const rights = { execute: 1, writeFile: 1 << 1, readFile: 1 << 2, readFolder: 1 << 3, truncate: 1 << 14 };
/** Also removing, making, and moving between folders. */
const allRights = (1 << 15) - 1;
const readRights = rights.execute | rights.readFile;
/** The kernel refuses the others on what is not a folder. */
const fileRights = readRights | rights.writeFile | rights.truncate;
const bindAndConnectTcp = 0b11;
const scopes = { abstractSockets: 1, signals: 2 };
/** The versions of Landlock that brought them, with Linux 6.7 and 6.12. */
const since = { tcp: 4, scopes: 6 };

const processControls = { deathSignal: 1, noNewPrivileges: 38 };
const capabilitiesVersion3 = 0x20080522;
/** CAP_CHOWN, CAP_DAC_OVERRIDE and CAP_FOWNER. */
const capabilities = { changeOwner: 1, ignoreModes: 1 << 1, actAsOwner: 1 << 3 };
const pathOnly = 0o10000000;
const setDescriptorFlags = 2;
const setSignalMask = 2;

/** What bwrap makes anew in each sandbox. */
const devices = ["null", "zero", "full", "random", "urandom", "tty"].map((name) => `/dev/${name}`);
const sharedDevices = ["/dev/shm", "/dev/ptmx", "/dev/pts"];
/** Node starts without OpenSSL's settings, but not if they are there and refused. */
const startupFiles = ["/proc", "/etc/ssl/openssl.cnf", "/etc/pki/tls/openssl.cnf", "/etc/crypto-policies"];

type Argument = number | string | Buffer;

function typeOf(value: Argument): DataType {
  if (typeof value === "number") return DataType.I64;
  return typeof value === "string" ? DataType.String : DataType.U8Array;
}

/** Calls a function of the C library, and throws if it fails. */
function call(funcName: string, ...paramsValue: Argument[]): number {
  const types = { retType: DataType.I32 as const, paramsType: paramsValue.map(typeOf) };
  const { value, errnoMessage } = load({ library: "c", funcName, ...types, paramsValue, errno: true as const });
  if (value === -1) throw new Error(errnoMessage);
  return value;
}

const words = (...values: number[]): Buffer => Buffer.from(BigUint64Array.from(values, BigInt).buffer);

/** As C wants it, with a null pointer last. The package's own arrays of strings lack that. */
function stringList(texts: string[]): Buffer {
  const types = { retType: DataType.I64 as const, paramsType: [DataType.String] };
  return words(...texts.map((text) => load({ library: "c", funcName: "strdup", ...types, paramsValue: [text] })), 0);
}

function createRuleset(network: boolean): number {
  const version = call("syscall", systemCalls.createRuleset, 0, 0, versionQuery);
  if (version < since.tcp) throw new Error("it needs Linux 6.7 or later");
  const scoped = scopes.signals | (network ? 0 : scopes.abstractSockets);
  const handled = words(allRights, network ? 0 : bindAndConnectTcp, version < since.scopes ? 0 : scoped);
  return call("syscall", systemCalls.createRuleset, handled, handled.length, 0);
}

/** A rule holds for the file that it was made from, so a path that has become a link gets none. */
function allow(ruleset: number, path: string, allowed: number): void {
  const fd = unlessUnreachable(() => openSync(path, pathOnly));
  if (fd === undefined) return;
  if (readlinkSync(`/proc/self/fd/${fd}`) === path) {
    const rule = words(fstatSync(fd).isDirectory() ? allowed : allowed & fileRights, fd);
    call("syscall", systemCalls.addRule, ruleset, pathBeneath, rule, 0);
  }
  closeSync(fd);
}

/** Landlock only grants. So a folder that holds something hidden is granted entry by entry. */
function allowAround(ruleset: number, path: string, allowed: number, hidden: string[]): void {
  const below = hidden.filter((each) => each !== path && isInside(each, path));
  if (below.length === 0) {
    allow(ruleset, path, allowed);
    return;
  }
  for (const name of unlessUnreachable(() => readdirSync(path)) ?? []) {
    const entry = join(path, name);
    if (!below.includes(entry)) allowAround(ruleset, entry, allowed, below);
  }
}

/**
 * Root in a container often works in a project that another user owns, so it keeps its power over files, which the rules
 * still bind. With no new privileges, it does not get the rest back from the next program.
 */
function dropCapabilities(writes: boolean): void {
  const { changeOwner, ignoreModes, actAsOwner } = capabilities;
  // Effective, permitted and inheritable for the first 32 capabilities, and the same for the rest.
  const sets = Buffer.alloc(24);
  call("capget", words(capabilitiesVersion3), sets);
  const kept = sets.readUInt32LE(0) & (writes ? changeOwner | ignoreModes | actAsOwner : ignoreModes);
  call("prctl", processControls.noNewPrivileges, 1, 0, 0, 0);
  call("capset", words(capabilitiesVersion3), Buffer.from(Uint32Array.of(kept, kept, 0, 0, 0, 0).buffer));
}

function restrict({ read, write, hidden, network }: LandlockRequest): void {
  const ruleset = createRuleset(network);
  const real = (paths: string[]): string[] =>
    paths.flatMap((path) => unlessUnreachable(() => realpathSync(path)) ?? []);
  // Bun and other programs do not start unless they can list every folder above their own.
  allow(ruleset, "/", rights.readFolder);
  for (const path of [...real(startupFiles), ...read]) allowAround(ruleset, path, readRights, hidden);
  const writable = [...real(write.length > 0 ? [...devices, ...sharedDevices] : devices), ...write];
  for (const path of writable) allowAround(ruleset, path, allRights, hidden);

  dropCapabilities(write.length > 0);
  call("syscall", systemCalls.restrictSelf, ruleset, 0);
}

/** Undoes what the runtime has done to this process that the program would inherit. */
function resetProcess(descriptors: number): void {
  const { SIGPIPE, SIGXFSZ, SIGTERM } = constants.signals;
  for (let fd = 0; fd < descriptors; fd++) call("fcntl", fd, setDescriptorFlags, 0);
  for (const signal of [SIGPIPE, SIGXFSZ]) call("signal", signal, 0);
  call("sigprocmask", setSignalMask, Buffer.alloc(128), 0);
  // Not SIGKILL: the spawner and the warden have other processes to end first.
  call("prctl", processControls.deathSignal, SIGTERM, 0, 0, 0);
}

function becomeProgram(argv: string[]): void {
  const variables = Object.entries(process.env)
    .filter(([name]) => name.startsWith(passedPrefix))
    .map(([name, value]) => `${name.slice(passedPrefix.length)}=${value}`);
  // The program is looked for on this process's own PATH.
  const path = process.env[`${passedPrefix}PATH`];
  if (path !== undefined) call("setenv", "PATH", path, 1);
  call("execvpe", argv[0] ?? "", stringList(argv), stringList(variables));
}

const [given = "", ...argv] = process.argv.slice(2);
try {
  const request: LandlockRequest = JSON.parse(given);
  // No path means the libraries that are already loaded, whichever C library that is.
  open({ library: "c", path: "" });
  restrict(request);
  resetProcess(request.descriptors);
  becomeProgram(argv);
} catch (error) {
  writeSync(2, `${argv[0]} could not start under Landlock. Error: ${(error as Error).message}\n`);
  process.exit(127);
}
