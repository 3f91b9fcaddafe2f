import js from "@eslint/js";
import globals from "globals";

const SHARED_RULES = {
  eqeqeq: "error",
  "max-lines-per-function": ["error", { max: 90 }],
  "no-eval": "error",
  "no-implied-eval": "error",
  "no-shadow": "error",
  "no-var": "error",
  "prefer-const": "error",
};

export default [
  { ignores: ["build/"] },
  js.configs.recommended,
  {
    files: ["user/**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      ...SHARED_RULES,
      // Names come from traced processes, and must stay text.
      "no-restricted-properties": [
        "error",
        { property: "innerHTML" },
        { property: "outerHTML" },
        { property: "insertAdjacentHTML" },
      ],
    },
  },
  {
    // Tests also hold functions that run in the page.
    files: ["tests/**/*.mjs", "tools/**/*.mjs"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
    rules: SHARED_RULES,
  },
];
