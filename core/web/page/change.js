// The dialog that shows the plan of a sync or a rollback, and asks whether to carry it out.

import { FOREVER, problemsOf, releasePath, request } from "./api.js";
import { managedDiff, planView } from "./diff.js";
import { draw, h } from "./dom.js";
import { loading, problems, prose } from "./parts.js";

/** @import {Child} from "./dom.js" */

const dialog = /** @type {HTMLDialogElement} */ (document.querySelector("dialog"));

/**
 * @param {Key} key
 * @param {Action} action
 */
export async function propose(key, action) {
  const [verb, title] =
    action.action === "sync"
      ? ["Sync", `Sync ${key.name}?`]
      : ["Roll back", `Roll ${key.name} back to revision ${action.revision}?`];
  const closed = new AbortController();
  let [isOpen, planned] = [true, ""];
  /** @type {string | null} */
  let id = null;
  // A plan that is not declined expires.
  const decline = () => id && request("DELETE", `plans/${id}`).catch(() => {});
  const show = (/** @type {Child} */ body) =>
    isOpen &&
    draw(
      dialog,
      h(
        "header",
        {},
        h("h2", { id: "change-title" }, title),
        h("p.dim", {}, `In namespace ${key.namespace}${planned}`),
      ),
      h("section", { tabindex: "0", "aria-label": "Plan" }, body),
      h(
        "footer",
        {},
        h("button", { autofocus: true, onclick: () => dialog.close() }, "Cancel"),
        h("button.primary", { disabled: !id, onclick: confirm }, verb),
      ),
    );

  async function confirm() {
    const plan = id;
    id = null;
    show(loading("Starting…"));
    await request("POST", `plans/${plan}`).then(
      () => isOpen && dialog.close(),
      (error) => show(problems(problemsOf(error))),
    );
  }

  show(loading("Planning…"));
  dialog.showModal();
  dialog.addEventListener(
    "close",
    () => {
      isOpen = false;
      closed.abort();
      decline();
    },
    { once: true },
  );
  try {
    const options = { body: action, signal: closed.signal, patience: FOREVER };
    /** @type {Proposal} */
    const { id: proposed, pending, managed } = await request("POST", `${releasePath(key)}/plans`, options);
    [id, planned] = [proposed, `, as planned at ${new Date().toLocaleTimeString()}`];
    if (!isOpen) decline();
    show([
      managed && controllersPart(managed, !pending),
      pending ? planView(pending) : managed && managedDiff(managed),
    ]);
  } catch (error) {
    show(problems(problemsOf(error)));
  }
}

/**
 * @param {Managed} managed
 * @param {boolean} isManual
 */
function controllersPart({ kind }, isManual) {
  const text = isManual
    ? "The controller applies this plan or nothing."
    : `The controller is asked to sync now, unless this plan has changed. The ${kind} is not \`sync: manual\`, so it also applies changes unasked.`;
  return h("div.notice.busy", {}, h("p", {}, prose(text)));
}
