import crypto from "node:crypto";
import os from "node:os";
import type { Sdk } from "./sdk.js";

export const nodeCrypto = (): Sdk["crypto"] => crypto;
export const nodeOs = (tmpdir: () => string): Sdk["os"] => ({ ...os, tmpdir });
