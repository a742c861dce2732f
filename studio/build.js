// Bundles src/ into the Python package, with the licences of the libraries that went in.
import { createHash } from "node:crypto";
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const page = "../src/sparring/studio/page";
const read = (path) => readFileSync(path, "utf8").replaceAll("\r\n", "\n");

// A test compares this, so that a stale bundle is noticed without Node.
const sources = ["package-lock.json", ...readdirSync("src").map((name) => `src/${name}`)].sort();
const digest = createHash("sha256").update(sources.map(read).join("")).digest("hex");

const { metafile } = await build({
  entryPoints: { studio: "src/main.tsx", style: "src/style.css" },
  outdir: page,
  bundle: true,
  minify: true,
  metafile: true,
  legalComments: "none",
  banner: { js: `/* Built from studio/ (${digest}). Licences: LICENSES.txt */` },
});
for (const name of ["index.html", "icon.svg"]) copyFileSync(`src/${name}`, `${page}/${name}`);

const folders = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [],
);
const notices = [...new Set(folders)].sort().map((folder) => {
  const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  const { name, version, license } = JSON.parse(read(`${folder}/package.json`));
  const text = licence ? read(`${folder}/${licence}`).trim() : `${license}; its package holds no text.`;
  return `${name} ${version}\n\n${text}\n`;
});
writeFileSync(`${page}/LICENSES.txt`, notices.join(`\n${"-".repeat(80)}\n\n`));
