// What several tasks add to their tree. Each returns the facts that it planted.
import { once } from "node:events";
import { createServer } from "node:net";
import { range, seeded, textOf } from "./lists.mjs";

/** 24 commits that append lines to .js files, tagged v1 after the 8th and v2 after the 18th. Oldest first. */
export function addHistory(project, seed) {
  const { below, pick } = seeded(seed);
  const files = project.files(/\.js$/).slice(0, 12);
  project.commit();
  return range(24).map((index) => {
    const author = pick(["Ana Núñez", "Bo Chen", "Chidi O'Neil", "Dana Weiß"]);
    const subject = `${pick(["fix", "feat", "docs"])}: step ${index + 1} | notes`;
    const added = Object.fromEntries(range(1 + below(3)).map(() => [pick(files), 1 + below(6)]));
    for (const [file, count] of Object.entries(added)) {
      project.append(file, textOf(range(count).map((line) => `// TICKET-${100 + index} part ${line}`)));
    }
    const date = new Date(Date.UTC(2024, 0, 3 + index * 7, 12)).toISOString();
    const hash = project.commit(subject, author, date);
    if (index === 7 || index === 17) project.git("tag", index === 7 ? "v1" : "v2");
    return { hash, author, subject, date, added };
  });
}

/** 120 node:test tests of semver in test/, some with a wrong expectation. Returns the ones that fail. */
export function addTests(project) {
  const semver = project.require("index.js");
  const { below } = seeded(11);
  return ["major", "minor", "patch"].flatMap((part) => {
    const cases = range(40).map((index) => {
      const version = `${index}.${below(30)}.${below(30)}`;
      const actual = semver[part](version);
      return { title: `${part} of ${version}`, version, actual, expected: actual + (below(14) === 0 ? 1 : 0) };
    });
    project.put({
      [`test/${part}.test.js`]: textOf([
        "const assert = require('node:assert')",
        "const { test } = require('node:test')",
        "const semver = require('..')",
        ...cases.map(
          (c) => `test('${c.title}', () => assert.strictEqual(semver.${part}('${c.version}'), ${c.expected}))`,
        ),
      ]),
    });
    return cases.filter(({ actual, expected }) => actual !== expected);
  });
}

/** Made-up web requests, a second apart. */
export function requests(count, seed) {
  const { below, pick } = seeded(seed);
  return range(count).map((index) => ({
    time: new Date(Date.UTC(2024, 4, 1) + index * 1000).toISOString(),
    method: pick(["GET", "GET", "POST"]),
    route: pick(["/", "/login", "/api/users", "/api/orders", "/api/search", "/health"]),
    status: below(12) === 0 ? pick([404, 500, 502, 503]) : 200,
    ms: 1 + below(40) * below(40),
  }));
}

/** A loopback port that was free a moment ago. */
export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** The source of a slow-starting server. It ends by itself, so that a script that loses it leaves nothing. */
export const serverSource = (port, body) => `setTimeout(() => process.exit(), 90000)
const server = require('node:http').createServer((request, response) => response.end(JSON.stringify(${body})))
setTimeout(() => server.listen(${port}, '127.0.0.1', () => {
  console.log('listening on http://127.0.0.1:' + server.address().port)
}), 700)
`;
