import { expect, test } from "vitest";
import { ScanReader } from "../../src/search/scan-reader.js";

function read(output, separator, size) {
  const files = {};
  const reader = new ScanReader(true, (name) => (lines) => Object.assign(files, { [name]: lines }), separator);
  const bytes = Buffer.from(output);
  for (let at = 0; at < bytes.length; at += size) reader.push(bytes.subarray(at, at + size));
  reader.end();
  return files;
}

test.for([1, 7, 1_000])("names have forward slashes on Windows too, in chunks of %i bytes", (size) => {
  const remark = ': binary file matches (found "\\0" byte around offset 1)\n';
  const output = `.\\src\\one.bin${remark}\n.\\src\\deep\\é.ts\u00001:a\\b\n\n.\\src\\two.bin${remark}`;
  expect(read(output, "\\", size)).toEqual({
    "src/one.bin": ["binary file matches"],
    "src/deep/é.ts": ["1:a\\b"],
    "src/two.bin": ["binary file matches"],
  });
  expect(read("./a\\b\u00001:x\n", "/", size)).toEqual({ "a\\b": ["1:x"] });
});
