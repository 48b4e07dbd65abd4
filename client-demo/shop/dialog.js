// Safari has <dialog> only from 15.4, so this one is made of plain elements.
/** @import { Surface } from "./surface.js" */
import { h, render } from "./shared/dom.js";

/**
 * Asks before something that cannot be undone. Escape and leaving the page answer no, and so does `signal`.
 * @param {Surface} surface
 * @param {{title: string, text: string, yes: string, no: string}} question
 * @param {AbortSignal} signal
 * @returns {Promise<boolean>}
 */
export function ask({ root, app }, { title, text, yes, no }, signal) {
  const opener = root.activeElement;
  const veil = document.createElement("div");
  app.after(veil);
  veil.className = "veil";
  return new Promise((resolve) => {
    /** @param {boolean} answer */
    function close(answer) {
      for (const [target, name, listener] of listeners) target.removeEventListener(name, listener);
      veil.remove();
      app.removeAttribute("inert");
      if (opener instanceof HTMLElement) opener.focus({ preventScroll: true });
      resolve(answer);
    }
    const decline = () => close(false);
    /** @param {SubmitEvent} event */
    function onsubmit(event) {
      event.preventDefault();
      close(true);
    }
    render(
      veil,
      h(
        "div.dialog",
        { role: "dialog", "aria-modal": true, "aria-labelledby": "dialog-title" },
        h(
          "form.stack",
          { onsubmit },
          h("h2", { id: "dialog-title" }, title),
          h("p.muted", null, text),
          h(
            "div.row.end",
            null,
            h("button.button", { type: "button", onclick: decline }, no),
            h("button.button.primary", { onclick: ignoreRepeat }, yes),
          ),
        ),
      ),
    );
    const [noButton, yesButton] = veil.querySelectorAll("button");
    /** @param {KeyboardEvent} event */
    function onKey(event) {
      if (event.key === "Escape") decline();
      if (event.key !== "Tab") return;
      event.preventDefault();
      (root.activeElement === noButton ? yesButton : noButton).focus();
    }
    /** @type {[EventTarget, string, (event: any) => void][]} */
    const listeners = [
      [signal, "abort", decline],
      [window, "hashchange", decline],
      [root, "keydown", onKey],
      // For browsers that ignore `inert`.
      [app, "focusin", () => noButton.focus()],
    ];
    for (const [target, name, listener] of listeners) target.addEventListener(name, listener);
    app.setAttribute("inert", "");
    noButton.focus();
  });
}

/** A dialog may open under a pointer that is still clicking on what opened it. @param {MouseEvent} click */
function ignoreRepeat(click) {
  if (click.detail > 1) click.preventDefault();
}
