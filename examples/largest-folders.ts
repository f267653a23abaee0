// Where is this project's code? One script in place of a glob and a read for every file.
const files = await glob("src/**/*.ts");
const lines = new Map<string, number>();
for (const file of files) {
  const folder = path.dirname(file).split("/").slice(0, 2).join("/");
  lines.set(folder, (lines.get(folder) ?? 0) + (await read(file)).split("\n").length - 1);
}
console.log(`${files.length} files`);
console.table([...lines].sort(([, a], [, b]) => b - a).map(([folder, count]) => ({ folder, lines: count })));
