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
];
