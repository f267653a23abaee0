import type { ConfiguredDatabases } from "./configured.js";
import type { Readers } from "./readers.js";

/** What all of a project's sessions share of `db`. */
export interface Databases {
  configured: ConfiguredDatabases;
  readers: Readers;
}
