import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { jsonText, objectOf, range, seeded, sum, tally, textOf } from "../lists.mjs";
import { requests } from "../setups.mjs";

export default [
  {
    id: "server-errors",
    tree: "commander",
    prompt: `The .log files in logs/ (git ignores the folder) have lines such as
      \`2024-05-01T00:00:07.000Z GET /api/users 502 31ms\`. Return an object from route to the number of requests
      with a status of 500 or more, over all the files.`,
    setup(project) {
      const days = [1, 2, 3].map((seed) => requests(9000, seed));
      const line = (r) => `${r.time} ${r.method} ${r.route} ${r.status} ${r.ms}ms`;
      project.put({ ".gitignore": "logs/\n", ...objectOf(days, (d, i) => [`logs/web-${i}.log`, textOf(d.map(line))]) });
      return days.flat().filter(({ status }) => status >= 500);
    },
    expected: (_, failed) => ({ value: tally(failed, ({ route }) => route) }),
  },
  {
    id: "sales-csv",
    tree: "picomatch",
    git: false,
    prompt: `\`data/Q1 sales.csv\` was exported from Excel as UTF-8, with the header \`customer,units,cents\`. A customer's
      name may be quoted, with commas and doubled quotes in it, but no line breaks. Return an object from customer to
      the sum of units × cents.`,
    setup(project) {
      const { below, pick } = seeded(5);
      const names = ["Acme", "Smith, Jones & Co", 'The "Best" Shop', "Müller"];
      const rows = range(400).map(() => ({ name: pick(names), units: 1 + below(9), cents: 100 + below(900) }));
      const quote = (name) => (/[",]/.test(name) ? `"${name.replaceAll('"', '""')}"` : name);
      const lines = rows.map(({ name, units, cents }) => `${quote(name)},${units},${cents}`);
      project.put({ "data/Q1 sales.csv": textOf(["\uFEFFcustomer,units,cents", ...lines], "\r\n") });
      return rows;
    },
    expected: (_, rows) => ({
      value: tally(
        rows,
        (row) => row.name,
        (row) => row.units * row.cents,
      ),
    }),
  },
  {
    id: "huge-log",
    tree: "picomatch",
    git: false,
    prompt: `trace.log is about 70 MB. Each line is \`<level> <worker> <message>\`, with single spaces between the three.
      Return { lines, fatal, lastFatalLine }: the number of lines, the number whose level is FATAL, and the number
      (from 1) of the last of those.`,
    setup(project) {
      const { below } = seeded(7);
      const levels = range(600_000).map(() => (below(9000) === 0 ? "FATAL" : "INFO"));
      const message = "the request was handled and nothing was FATAL about it, ".repeat(2);
      project.put({ "trace.log": textOf(levels.map((level, index) => `${level} w${index % 8} ${message}`)) });
      return levels;
    },
    expected: (_, levels) => ({
      value: {
        lines: levels.length,
        fatal: tally(levels).FATAL,
        lastFatalLine: levels.lastIndexOf("FATAL") + 1,
      },
    }),
  },
  {
    id: "missing-translations",
    tree: "commander",
    anyOrder: true,
    prompt: `locales/ has one <language>.json for each language: nested objects with strings as leaves, some saved with
      a BOM. Which keys of en.json does each other language lack? Return an object from language to an array of dotted
      paths of leaves (such as "help.usage") in any order, empty if it lacks none.`,
    setup(project) {
      const keys = ["help.usage", "help.options", "error.missing", "error.unknown", "prompt.yes"];
      const lacking = { en: [], de: [keys[1]], fr: [], "pt-BR": [keys[2], keys[4]] };
      for (const [language, lacks] of Object.entries(lacking)) {
        const messages = {};
        for (const key of keys.filter((name) => !lacks.includes(name))) {
          const [group, name] = key.split(".");
          messages[group] = { ...messages[group], [name]: `${name} (${language})` };
        }
        project.put({ [`locales/${language}.json`]: (language === "de" ? "\uFEFF" : "") + jsonText(messages) });
      }
      return lacking;
    },
    expected: (_, { en, ...others }) => ({ value: others }),
  },
  {
    id: "paged-api",
    tree: "devalue",
    prompt: `A local issue tracker is running; its base URL is \`url\` in tracker.json. GET /issues answers
      { items: [{ id, open, votes }], next }, where next is the path of the next page, or null. Return { open, votes }:
      the number of open issues and the sum of their votes.`,
    async setup(project) {
      const { below } = seeded(9);
      const issues = range(230).map((id) => ({ id, open: below(3) > 0, votes: below(20) }));
      const url = await project.serve((request, response) => {
        const from = Number(request.url.split("from=")[1] ?? 0);
        const next = from + 50 < issues.length ? `/issues?from=${from + 50}` : null;
        response.setHeader("content-type", "application/json");
        response.end(JSON.stringify({ items: issues.slice(from, from + 50), next }));
      });
      project.put({ "tracker.json": jsonText({ url }) });
      return issues.filter(({ open }) => open);
    },
    expected: (_, open) => ({ value: { open: open.length, votes: sum(open.map(({ votes }) => votes)) } }),
  },
  {
    id: "latency-percentile",
    tree: "execa",
    prompt: `metrics/requests.jsonl has one JSON object a line, with \`route\` and \`ms\` among its keys. A few lines were
      cut short and do not parse. Return { skipped, p95 }: the number of those lines, and an object from route to its
      95th percentile of ms, the value at index ceil(0.95 × n) − 1 in ascending order.`,
    setup(project) {
      const all = requests(20_000, 31);
      const isCut = (index) => index % 1777 === 5;
      const lines = all.map((request, index) => JSON.stringify(request).slice(0, isCut(index) ? 50 : undefined));
      project.put({ "metrics/requests.jsonl": textOf(lines) });
      return all.filter((_, index) => !isCut(index));
    },
    expected(project, whole) {
      const p95 = objectOf([...new Set(whole.map(({ route }) => route))], (route) => {
        const times = whole.flatMap((request) => (request.route === route ? request.ms : [])).sort((a, b) => a - b);
        return [route, times[Math.ceil(0.95 * times.length) - 1]];
      });
      return { value: { skipped: project.lines("metrics/requests.jsonl").length - whole.length, p95 } };
    },
  },
  {
    id: "utf16-export",
    tree: "devalue",
    prompt: `data/people.txt is Excel's "Unicode text": UTF-16LE with a BOM, CRLF, tab-separated, with the columns name,
      city and age under a header line. Write data/people.json in UTF-8 without a BOM: an array of { name, city, age }
      with age a number, indented by two spaces, with a final line break. Return the number of people.`,
    setup(project) {
      const { below, pick } = seeded(33);
      const people = range(40).map((i) => ({ name: `Zoë ${i}`, city: pick(["Łódź", "東京", "Oslo"]), age: below(90) }));
      const lines = ["\uFEFFname\tcity\tage", ...people.map((person) => Object.values(person).join("\t"))];
      project.put({ "data/people.txt": Buffer.from(textOf(lines, "\r\n"), "utf16le") });
      return people;
    },
    expected: (_, people) => ({ changes: { "data/people.json": jsonText(people) }, value: people.length }),
  },
  {
    id: "rotated-logs",
    tree: "picomatch",
    git: false,
    prompt: `var/log has app.log and its gzipped predecessors, app.log.1.gz and so on. Each line is
      \`<time> status=<number> route=<route>\`. Leaving the files as they are, return an object from status to the
      number of lines with it, over all of them.`,
    setup(project) {
      const parts = [41, 42, 43, 44].map((seed) => requests(3000, seed));
      for (const [index, part] of parts.entries()) {
        const log = textOf(part.map(({ time, status, route }) => `${time} status=${status} route=${route}`));
        project.put(index ? { [`var/log/app.log.${index}.gz`]: gzipSync(log) } : { "var/log/app.log": log });
      }
      return parts.flat();
    },
    expected: (_, all) => ({ value: tally(all, ({ status }) => status) }),
  },
  {
    id: "installed-licences",
    tree: "commander",
    prompt: `Audit what is installed. Each package is a folder node_modules/<name> or node_modules/@<scope>/<name> with a
      package.json; deeper package.json files do not count. Return an object from each package's \`name\` to its
      \`license\`, or to "UNKNOWN" if it has none.`,
    setup(project) {
      const names = ["semver", "picomatch", "ini", "@jridgewell/trace-mapping"];
      for (const name of names) project.copyPackage(name, `node_modules/${name}`);
      project.put({
        ".gitignore": "node_modules\n",
        "node_modules/@acme/private/package.json": jsonText({ name: "@acme/private" }),
        "node_modules/ini/lib/package.json": jsonText({ name: "inner", license: "GPL-3.0" }),
      });
      return [...names, "@acme/private"];
    },
    expected: (project, names) => ({
      value: objectOf(names, (name) => [name, project.json(`node_modules/${name}/package.json`).license ?? "UNKNOWN"]),
    }),
  },
  {
    id: "upload-records",
    tree: "devalue",
    anyOrder: true,
    prompt: `Send each object of the array in outbox.json, as the JSON body of its own POST, to the local URL in
      endpoint.txt. The server answers 201 when it takes one, 422 when it refuses one for good, and sometimes 503,
      after which you should send that one again. Return the \`id\` of each refused object, in any order.`,
    async setup(project) {
      const records = range(25).map((id) => ({ id, amount: id % 8 === 3 ? -1 : id }));
      const seen = new Set();
      const taken = [];
      const url = await project.serve(async (request, response) => {
        const body = await text(request);
        const record = records.find((candidate) => JSON.stringify(candidate) === body);
        const busy = record?.id % 5 === 0 && !seen.has(record);
        seen.add(record);
        response.statusCode = busy ? 503 : record?.amount >= 0 ? 201 : 422;
        if (response.statusCode === 201) taken.push(record.id);
        response.end();
      });
      project.put({ "outbox.json": jsonText(records), "endpoint.txt": `${url}/records\n` });
      return { taken, ids: (valid) => records.flatMap(({ id, amount }) => (amount >= 0 === valid ? id : [])) };
    },
    expected: (_, { ids }) => ({ value: ids(false) }),
    verify(_, { facts: { taken, ids } }) {
      const sorted = taken.toSorted((a, b) => a - b);
      assert.deepEqual(sorted, ids(true));
    },
  },
];
