// `make check` installs ESLint in .cache/, so that the repository needs no package.json.
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(new URL(".cache/eslint/", import.meta.url));
const js = require("@eslint/js");
const globals = require("globals");

// The page's scripts are joined into one function, so each sees what the others declare.
const PAGE_SCRIPTS = "runner/browser/js";
const shared = readdirSync(PAGE_SCRIPTS)
  .filter((file) => file.endsWith(".js"))
  .map((file) => readFileSync(`${PAGE_SCRIPTS}/${file}`, "utf8"))
  .flatMap((source) => [...source.matchAll(/^(?:async )?(?:const|let|function\*?|class) (\w+|\[.*?\])/gm)])
  .flatMap(([, names]) => names.match(/\w+/g))
  .map((name) => [name, "writable"]);

export default [
  { ignores: ["**/.*/", "tests/selection/samples/"] },
  js.configs.recommended,
  {
    ignores: [`${PAGE_SCRIPTS}/`],
    languageOptions: { globals: { ...globals.browser, ...globals.node } },
  },
  {
    files: [`${PAGE_SCRIPTS}/*.js`],
    languageOptions: {
      sourceType: "script",
      globals: { ...globals.browser, ...Object.fromEntries(shared) },
    },
    rules: {
      "no-redeclare": ["error", { builtinGlobals: false }],
      "no-unused-vars": ["error", { vars: "local" }],
    },
  },
];
