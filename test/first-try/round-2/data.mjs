import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { jsonText, objectOf, range, seeded, tally, textOf } from "../lists.mjs";
import { requests } from "../setups.mjs";

export default [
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
