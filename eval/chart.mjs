// Scripted results as a bar chart. It has no background, and only mid-tones, which show on white and on black.
import { byTask, kilobytes } from "./report.mjs";
import { ways } from "./ways.mjs";

const colours = { native: "#8b949e", bash: "#d9822b", bashAlone: "#b8a000", codeMode: "#2f81f7", exclusive: "#2da44e" };
const ink = "#757d87";
const [width, left, top, longest, bar] = [760, 170, 64, 460, 14];
const group = (ways.length + 1) * bar;

const text = (x, y, words, more = "") => `<text x="${x}" y="${y}"${more}>${words}</text>`;
const box = (x, y, length, way) => `<rect x="${x}" y="${y}" width="${length}" height="12" fill="${colours[way]}"/>`;

export function chart({ runs }) {
  const title = "Kilobytes sent to the model for each task (scripted; less is better)";
  const most = Math.max(...runs.map(({ bytes }) => bytes.sent));
  const legend = ways.flatMap(({ id, title: name }, index) => [
    box(left + index * 100, 34, 12, id),
    text(left + index * 100 + 18, 44, name),
  ]);
  const tasks = byTask(runs);
  const bars = tasks.flatMap(({ task, runs: own }, row) => [
    text(left - 10, top + (row + 0.5) * group - 4, task, ' text-anchor="end"'),
    ...own.flatMap(({ way, bytes, turns }, index) => {
      const y = top + row * group + index * bar;
      const length = Math.round((bytes.sent / most) * longest);
      return [box(left, y, length, way), text(left + length + 6, y + 10, `${kilobytes(bytes.sent)} in ${turns} turns`)];
    }),
  ]);
  const height = top + tasks.length * group;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img" font-family="sans-serif" font-size="12" fill="${ink}">`,
    `<title>${title}</title>`,
    text(left, 20, title, ' font-size="14" font-weight="bold"'),
    ...legend,
    ...bars,
    "</svg>\n",
  ].join("\n");
}
