// SPDX-License-Identifier: LGPL-2.1-or-later
// node build.js FOLDER: bundles the library, the player and the file page into that folder.
import { createHash } from "node:crypto";
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const here = dirname(fileURLToPath(import.meta.url));
const folder = resolve(process.argv[2] ?? "dist");
const read = (name) => readFile(resolve(here, name), "utf8");
const { version, devDependencies } = JSON.parse(await read("package.json"));
const LIBAV = "@libav.js/variant-webcodecs";
const libav = join(
  here,
  "node_modules",
  LIBAV,
  `dist/libav-${devDependencies[LIBAV]}.0-webcodecs.wasm`,
);

/** `packages` gets the folder of each package that goes in. */
async function bundle(entry, format, packages) {
  const workers = {
    name: "workers",
    setup(plugin) {
      plugin.onResolve({ filter: /\?worker$/ }, ({ path, resolveDir }) => ({
        path: join(resolveDir, path.replace(".js?worker", ".ts")).slice(here.length + 1),
        namespace: "worker",
      }));
      plugin.onLoad({ filter: /./, namespace: "worker" }, async ({ path }) => ({
        contents: await bundle(path, "iife", packages),
        loader: "text",
      }));
    },
  };
  const { outputFiles, metafile } = await build({
    ...{ entryPoints: [entry], absWorkingDir: here, format, plugins: [workers] },
    ...{ bundle: true, write: false, metafile: true, target: "es2023", logLevel: "error" },
    alias: { "libav:factory": `${libav}.mjs`, "libav:wasm": `${libav}.wasm` },
    loader: { ".css": "text", ".wasm": "binary" },
    // libav.js has parts for Node, and asks where it is, though we hand it all that it would load.
    external: ["module", "node:*", "fs", "path", "url", "crypto", "worker_threads"],
    define: { "import.meta.url": '"https://libav.invalid/"' },
  });
  for (const input of Object.keys(metafile.inputs))
    packages.add(/^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0]);
  return outputFiles[0].text;
}

/** With the licences that its packages ask to be passed on. libav.js has its own in its code. */
async function bundleWithLicences(entry, format) {
  const packages = new Set();
  let code = await bundle(entry, format, packages);
  for (const name of [...packages].filter(Boolean).sort())
    for (const file of await readdir(join(here, name)))
      if (/^licen[cs]e/i.test(file))
        code += `/*! ${name}\n${(await read(join(name, file))).replaceAll("*/", "* /")}*/\n`;
  return code.replaceAll("\r", "");
}

async function buildPage() {
  const script = await bundleWithLicences("src/page/main.ts", "iife");
  const style = await read("src/page/page.css");
  const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  if (/<\/script|<!--/i.test(script)) throw new Error("The script would end its element early.");
  const policy =
    `default-src 'none'; script-src ${hash(script)} 'wasm-unsafe-eval'; worker-src blob:; ` +
    `style-src ${hash(style)}; base-uri 'none'; form-action 'none'`;
  return (await read("src/page/verify.html"))
    .replace("POLICY", policy)
    .replace("VERSION", version)
    .replace("<style>", () => `<style>${style}`)
    .replace("<script>", () => `<script>${script}`);
}

await mkdir(folder, { recursive: true });
await writeFile(join(folder, "index.js"), await bundleWithLicences("src/index.ts", "esm"));
await writeFile(join(folder, "player.js"), await bundleWithLicences("src/player.ts", "esm"));
await writeFile(join(folder, "verify.html"), await buildPage());
