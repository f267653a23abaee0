// Draws a terminal's screen, as `tmux capture-pane -e -N` gives it, cell for cell.
const cell = { width: 8.4, height: 18 };
const plain = { fill: "#eeeeee", background: "#0a0a0a", isBold: false };

const hex = (channels) => `#${channels.map((channel) => channel.toString(16).padStart(2, "0")).join("")}`;
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const across = (columns) => Number((columns * cell.width).toFixed(1));

/** OpenCode's themes use only 24-bit colours. */
function restyled(style, sequence) {
  const next = { ...style };
  const codes = sequence.split(";").map(Number);
  while (codes.length > 0) {
    const code = codes.shift();
    if (code === 0) Object.assign(next, plain);
    if (code === 1 || code === 22) next.isBold = code === 1;
    if (code === 38) next.fill = hex(codes.splice(0, 4).slice(1));
    if (code === 48) next.background = hex(codes.splice(0, 4).slice(1));
    if (code === 39) next.fill = plain.fill;
    if (code === 49) next.background = plain.background;
  }
  return next;
}

/** Stretches of one style. Each character is taken to fill one cell. */
function stretchesOf(screen) {
  const stretches = [];
  let style = plain;
  for (const [row, line] of screen.split("\n").entries()) {
    let column = 0;
    // biome-ignore lint/suspicious/noControlCharactersInRegex: it reads a terminal's escapes
    for (const [, sequence, text] of line.matchAll(/\x1b\[([\d;]*)m|([┃╹]|▀+|[^\x1b┃╹▀]+)/g)) {
      if (text === undefined) style = restyled(style, sequence);
      else stretches.push({ ...style, row, column, text });
      column += text?.length ?? 0;
    }
  }
  return stretches;
}

function box({ row, column, text }, fill, { inset = 0, rows = 1 } = {}) {
  const size = `width="${across(text.length - 2 * inset)}" height="${rows * cell.height}"`;
  return `<rect x="${across(column + inset)}" y="${row * cell.height}" ${size} fill="${fill}"/>`;
}

/** A font leaves gaps between these, where a terminal leaves none. */
const blocks = { "┃": { inset: 0.35 }, "╹": { inset: 0.35, rows: 0.5 }, "▀": { rows: 0.5 } };

function glyphs(stretch) {
  const { row, column, text, fill, isBold } = stretch;
  if (text[0] in blocks) return box(stretch, fill, blocks[text[0]]);
  const words = text.trim();
  if (!words) return [];
  const place = `x="${across(column + text.indexOf(words))}" y="${row * cell.height + 14}"`;
  const weight = isBold ? ' font-weight="bold"' : "";
  return `<text ${place} textLength="${across(words.length)}" fill="${fill}"${weight}>${escaped(words)}</text>`;
}

export function screenToSvg(screen, { columns, rows, title }) {
  const stretches = stretchesOf(screen);
  const size = `width="${across(columns)}" height="${rows * cell.height}"`;
  const font = 'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14"';
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} viewBox="0 0 ${across(columns)} ${rows * cell.height}" ${font} shape-rendering="crispEdges" xml:space="preserve" role="img">`,
    `<title>${escaped(title)}</title>`,
    `<rect ${size} fill="${plain.background}"/>`,
    ...stretches.filter(({ background }) => background !== plain.background).map((each) => box(each, each.background)),
    ...stretches.flatMap(glyphs),
    "</svg>\n",
  ].join("\n");
}
