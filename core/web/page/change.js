// The dialog that shows the plan of a sync or a rollback, and asks whether to carry it out.

import { problemsOf, releasePath, request } from "./api.js";
import { managedDiff, planView } from "./diff.js";
import { draw, h } from "./dom.js";
import { loading, problems } from "./parts.js";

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
  let isOpen = true;
  /** @type {string | null} */
  let id = null;
  // A plan that is not declined expires.
  const decline = () => id && request("DELETE", `plans/${id}`).catch(() => {});
  const show = (/** @type {Child} */ body) =>
    isOpen &&
    draw(
      dialog,
      h("header", {}, h("h2", { id: "change-title" }, title), h("p.dim", {}, `In namespace ${key.namespace}`)),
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
      decline();
    },
    { once: true },
  );
  try {
    /** @type {Proposal} */
    const { id: proposed, pending, managed } = await request("POST", `${releasePath(key)}/plans`, { body: action });
    id = proposed;
    if (!isOpen) decline();
    const fetches =
      managed &&
      !managed.diff &&
      h("div.notice.busy", {}, "The controller will fetch the source now, and apply whatever it finds.");
    show(managed ? [fetches, managedDiff(managed)] : pending && planView(pending));
  } catch (error) {
    show(problems(problemsOf(error)));
  }
}
