// The linters live under target/, which NODE_PATH names; see .ci/run.

const recommended = require("@eslint/js").configs.recommended;

const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc", "write"];

module.exports = [
  recommended,
  {
    rules: {
      // The type checker knows the browser's names.
      "no-undef": "off",
      eqeqeq: "error",
      "no-eval": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...MARKUP.map((property) => ({ property, message: "Set text, with dom.js." })),
      ],
    },
  },
];
