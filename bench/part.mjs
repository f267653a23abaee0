// Runs one of the parts that use the library, on the runtime that runs this file, and prints its figures as JSON.
import { loadPackage } from "./measure.mjs";
import { scale } from "./scale.mjs";
import { soak } from "./soak.mjs";
import { stalls } from "./stalls.mjs";

const { name, packageFolder, isTiny } = JSON.parse(process.argv[2]);
const part = { scale, soak, stalls }[name];
const open = await loadPackage(packageFolder);
console.log(JSON.stringify(await part({ open, isTiny })));
