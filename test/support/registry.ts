// An npm registry on loopback, so that no test installs from a real one.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { serve, setEnv } from "./fixtures.js";
import { put } from "./project.js";

/** A version has the same bytes in every registry, as a lockfile expects. */
const packed = new Map();

function pack(manifest, files) {
  const root = mkdtempSync(join(process.env.TEST_ROOT, "package-"));
  const main = `module.exports = ${JSON.stringify({ name: manifest.name, version: manifest.version })};`;
  put(join(root, "package"), { "package.json": JSON.stringify(manifest), "index.js": main, ...files });
  return execFileSync("tar", ["-czf", "-", "-C", root, "package"], { maxBuffer: Infinity });
}

/**
 * Serves `packages` until the test ends, and makes it the registry of npm's user settings. A package is its
 * package.json, with `files` and `tag` if it needs them. Its index.js exports `{ name, version }` unless `files` has one,
 * and the last version given is "latest". With `token`, a request that lacks it gets 401.
 * `npmrc` is the settings file, and `requests` holds each request's `path` and `authorization`.
 */
export async function startRegistry(packages, { token } = {}) {
  const documents = new Map();
  const requests = [];
  const url = await serve((request, response) => {
    const path = decodeURIComponent(request.url);
    const { authorization } = request.headers;
    requests.push({ path, authorization });
    const found = documents.get(path);
    const status = token && authorization !== `Bearer ${token}` ? 401 : found ? 200 : 404;
    response.writeHead(status, { "content-type": Buffer.isBuffer(found) ? "application/gzip" : "application/json" });
    response.end(status !== 200 ? "{}" : Buffer.isBuffer(found) ? found : JSON.stringify(found));
  });
  for (const { files, tag = "latest", ...manifest } of packages) {
    const { name, version } = manifest;
    const key = JSON.stringify([manifest, files]);
    const data = packed.get(key) ?? pack(manifest, files);
    packed.set(key, data);
    const path = `/${name}/-/${name.split("/").at(-1)}-${version}.tgz`;
    const integrity = `sha512-${createHash("sha512").update(data).digest("base64")}`;
    const document = documents.get(`/${name}`) ?? { name, "dist-tags": {}, versions: {} };
    document.versions[version] = { ...manifest, dist: { tarball: url + path, integrity } };
    document["dist-tags"][tag] = version;
    documents.set(`/${name}`, document).set(path, data);
  }
  const npmrc = join(mkdtempSync(join(process.env.TEST_ROOT, "npm-")), ".npmrc");
  const login = token ? `${url.slice("http:".length)}/:_authToken=${token}\n` : "";
  writeFileSync(npmrc, `registry=${url}/\n${login}audit=false\nfund=false\nupdate-notifier=false\n`);
  setEnv({ npm_config_userconfig: npmrc });
  return { url, npmrc, requests };
}
