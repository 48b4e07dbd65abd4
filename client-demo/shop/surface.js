import { focusSoon } from "./shared/dom.js";

// A phone's button covers the bottom of the window.
const COVERED_PX = 120;

/** Where pages are drawn: the shop page's document, or the shadow root of a buy button. */
export class Surface {
  /**
   * @param {Document | ShadowRoot} root
   * @param {HTMLElement} app holds the page. A dialog is put beside it.
   */
  constructor(root, app) {
    this.root = root;
    this.app = app;
  }

  get embedded() {
    return this.root !== document;
  }

  /** @param {string} selector */
  focusSoon(selector) {
    focusSoon(selector, this.root);
  }

  /** Leaves the focus alone if the buyer has gone on to type somewhere. @param {string} selector */
  focusUnlessTyping(selector) {
    const focused = this.root.activeElement ?? document.activeElement;
    if (!focused?.closest("form, input, textarea")) this.focusSoon(selector);
  }

  /** @param {string} selector */
  shows(selector) {
    const box = this.root.querySelector(selector)?.getBoundingClientRect();
    return Boolean(box?.height && box.bottom > 0 && box.top < innerHeight - COVERED_PX);
  }
}
