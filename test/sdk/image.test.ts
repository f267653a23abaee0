import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { formatOf, sizeIfWhole } from "../../src/sdk/image/formats.js";
import { open } from "../support/fixtures.js";

const endings = [".png", ".jpg", ".gif", "-lossy.webp", "-lossless.webp", "-alpha.webp"];
const picture = (name) => readFileSync(new URL(`images/${name}`, import.meta.url));

test.for(endings)("small%s is whole only with its last byte, whatever follows that", (ending) => {
  const data = picture(`small${ending}`);
  const format = formatOf(data);
  expect(sizeIfWhole(format, data)).toEqual({ width: 3, height: 2 });
  expect(sizeIfWhole(format, Buffer.concat([data, Buffer.from("more")]))).toEqual({ width: 3, height: 2 });
  for (let end = 0; end < data.length; end++) expect(sizeIfWhole(format, data.subarray(0, end))).toBeUndefined();
});

test("a JPEG's thumbnail gives neither its size nor its end", () => {
  const [thumbnail, tall] = [picture("small.jpg"), picture("tall.jpg")];
  const head = Buffer.from([0xff, 0xd8, 0xff, 0xe1, 0, 0]);
  head.writeUInt16BE(thumbnail.length + 2, 4);
  const data = Buffer.concat([head, thumbnail, tall.subarray(2)]);
  expect(sizeIfWhole(formatOf(data), data)).toEqual({ width: 1, height: 12_000 });
  expect(sizeIfWhole(formatOf(data), data.subarray(0, -9))).toBeUndefined();
});

test("image() attaches no picture that is 12,000 high or cut short", async () => {
  const files = Object.fromEntries(endings.map((ending) => [`tall${ending}`, picture(`tall${ending}`)]));
  files["cut.png"] = picture("small.png").subarray(0, -20);
  const names = JSON.stringify(Object.keys(files));
  const { result, images } = await open(files).run(
    `Promise.all(${names}.map((f) => image(f).catch((e) => e.message)))`,
  );
  expect(result).toEqual([
    ...endings.map(() => expect.stringContaining("1 by 12000 pixels, and the limit for a side is 8000")),
    expect.stringContaining("cut short"),
  ]);
  expect(images).toEqual([]);
});
