import type { Stats } from "node:fs";
import { CodeModeError, hasCode, invalid, toFailure } from "../../core/errors.js";
import { eventualPath, lstatOrNothing, refuseNonFile } from "../../core/files.js";
import { isInside, type Target } from "../../core/paths.js";
import { some } from "../../core/text.js";
import { filePlan, type ReaderPlan, serverPlan } from "../../db/launch.js";
import type { Question } from "../../db/messages.js";
import { mayRead, mayUse, type Need } from "../../policy/needs.js";
import { type Call, type Plan, serve } from "../handler.js";
import { dbOperations } from "./contract.js";

interface Opening {
  needs: Need[];
  reader(targets: (Target | undefined)[]): ReaderPlan;
}

/** As with tools, what is denied is not offered. */
const offeredNames = ({ databases, access }: Call): string[] =>
  databases.configured.names.filter((name) => !access.gate.denies("db", name));

/** A name that is no file may have been meant for a configured database, so the error speaks of both. */
function statFile(target: Target, call: Call): Stats {
  try {
    return call.workspace.stat(target);
  } catch (error) {
    if (!hasCode(error, "ENOENT", "ENOTDIR")) throw error;
    const names = offeredNames(call);
    const known = names.length > 0 ? `The configured databases are ${some(names, 20)}.` : "No database is configured.";
    throw new CodeModeError("ENOENT", "no database and no file has that name.", toFailure(error).hint ?? known);
  }
}

function openFile(path: string, call: Call): Opening {
  if (/^(\w{2,}:\/\/|sqlite:)/i.test(path)) {
    throw invalid(
      "it takes no URL.",
      "Give a SQLite file's path, or a name that the user has put in the option databases.",
    );
  }
  return {
    needs: [mayRead(path)],
    reader(targets) {
      const [target] = targets as [Target];
      refuseNonFile(statFile(target, call));
      return filePlan(target.real, call.enforcer);
    },
  };
}

function openConfigured(name: string, question: Question, { databases, project, enforcer }: Call): Opening {
  const source = databases.configured.find(name);
  const shown = question.kind === "query" ? { sql: question.sql } : {};
  const needs: Need[] = [{ ...mayUse("db", name, shown), always: name }];
  if (source.engine !== "sqlite") return { needs, reader: () => serverPlan(source, project.directory) };
  const file = eventualPath(source.path);
  // A command could have made that link, and the user's approval was for another file.
  if (file !== source.path && isInside(source.path, project.worktree)) needs.push(mayRead(file));
  return {
    needs,
    reader() {
      if (lstatOrNothing(file)?.isFile()) return filePlan(file, enforcer);
      throw new CodeModeError(
        "ENOENT",
        "its SQLite file does not exist.",
        "Tell the user to check the option databases.",
      );
    },
  };
}

function planQuestion(name: string, question: Question, call: Call, params?: Uint8Array): Plan<{ data: Uint8Array }> {
  const { configured, readers } = call.databases;
  const { needs, reader } = configured.names.includes(name)
    ? openConfigured(name, question, call)
    : openFile(name, call);
  return { needs, run: async (targets) => ({ data: await readers.ask(reader(targets), question, params, call) }) };
}

export const dbHandlers = serve(dbOperations, {
  list: async (_, call) => offeredNames(call),
  tables: async ({ name }, call) => planQuestion(name, { kind: "tables" }, call),
  query: async ({ name, sql, maxRows, data }, call) => planQuestion(name, { kind: "query", sql, maxRows }, call, data),
});
