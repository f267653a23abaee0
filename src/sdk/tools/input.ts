import { CodeModeError } from "../../core/errors.js";
import { inMiB, limits } from "../../core/limits.js";
import { unpack } from "../../core/values.js";

const bytesPerMember = 16;

function tooLarge(): never {
  const message = `the input is circular, or past the limit of ${inMiB(limits.toolInputBytes)}.`;
  throw new CodeModeError("LIMIT", message, "Send it in parts.");
}

/**
 * A script's input, measured as a validator will walk it. A few packed bytes can stand for a cycle,
 * a vast sparse array or one part shared many times over, and any of those would hold up the host.
 */
export function unpackInput(data: Uint8Array): unknown {
  if (data.length > limits.toolInputBytes) tooLarge();
  const input = unpack(data);
  let room: number = limits.toolInputBytes;
  for (const open = [input]; open.length > 0; ) {
    const value = open.pop();
    if (typeof value === "string") room -= value.length;
    else if (ArrayBuffer.isView(value)) room -= value.byteLength;
    else if (typeof value === "object" && value !== null) {
      const isCollection = value instanceof Map || value instanceof Set;
      const members = Array.isArray(value) ? value : isCollection ? [...value] : Object.entries(value).flat();
      room -= members.length * bytesPerMember;
      if (room >= 0) for (const member of members) open.push(member);
    }
    if (room < 0) tooLarge();
  }
  return input;
}
