// Builds the widget into jupyter_agent/_static and the extension into jupyter_agent/_labextension.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import { build } from "esbuild";

const { name, jupyterlab } = JSON.parse(readFileSync("package.json", "utf8"));
const run = (script, ...args) =>
  execFileSync(process.execPath, [`node_modules/${script}`, ...args], { stdio: "inherit" });

await build({
  entryPoints: [
    { out: "widget", in: "src/widget/index.ts" },
    { out: "editor", in: "src/editor/index.ts" },
    ...["card", "flow", "diff", "live", "editor"].map((out) => ({ out, in: `style/${out}.css` })),
  ],
  outdir: "../jupyter_agent/_static",
  bundle: true,
  format: "esm",
  minify: true,
});

rmSync("lib", { recursive: true, force: true });
run("typescript/bin/tsc");
run(
  "@jupyter/builder/lib/build-labextension.js",
  "--core-package-file",
  "node_modules/@jupyterlab/core-meta/core.package.json",
  ".",
);

// An editable install copies the extension once, so the project's environment needs each rebuild.
const installed = "../.venv/share/jupyter/labextensions";
if (existsSync(installed)) {
  rmSync(`${installed}/${name}`, { recursive: true, force: true });
  cpSync(jupyterlab.outputDir, `${installed}/${name}`, { recursive: true });
}
