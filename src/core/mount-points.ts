import { readProc } from "./liveness.js";
import { isInside } from "./paths.js";

const unescaped = (path: string): string =>
  path.replace(/\\([0-7]{3})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 8)));

/** Where other disks are mounted inside the folder. Undefined on a system that does not list its mounts. */
export function mountPointsIn(folder: string): string[] | undefined {
  const table = readProc("self/mountinfo");
  if (!table) return undefined;
  const points = table.split("\n").map((line) => unescaped(line.split(" ")[4] ?? ""));
  return points.filter((point) => point !== folder && isInside(point, folder));
}
