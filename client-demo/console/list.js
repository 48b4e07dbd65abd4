/** @import { Content } from "../shop/shared/dom.js" */
/** @import { Work } from "./work.js" */
import { h } from "../shop/shared/dom.js";
import { count } from "./parts.js";

const ROWS_PER_PAGE = 20;

/**
 * One page of a paged list at a time. Which one is kept in the address, so Back and a reload return to it.
 * @template {{next?: string}} Page
 */
export class List {
  #work;
  #name;

  /**
   * @param {Work} work
   * @param {string} name tells it from the other lists of the page
   * @param {number} pauseMs
   * @param {(page: {limit: number, after?: string}) => Promise<Page>} load
   */
  constructor(work, name, pauseMs, load) {
    this.#work = work;
    this.#name = name;
    this.source = work.poll(pauseMs, () => load({ limit: ROWS_PER_PAGE, after: this.#trail().at(-1) }));
  }

  /** The `after` of each page up to the one shown. */
  #trail() {
    return this.#work.query.getAll(this.#name);
  }

  /** @param {string[]} trail */
  #turnTo(trail) {
    this.#work.remember(this.#name, ...trail);
    void this.source.restart();
  }

  /** Sets a filter in the address, and goes back to the first page. @param {string} name @param {string} value */
  filter(name, value) {
    this.#work.remember(name, value);
    this.#turnTo([]);
  }

  /** @param {(page: Page) => Content} draw */
  show(draw) {
    const trail = this.#trail();
    const next = this.source.value?.next;
    /** @param {string} label @param {string[] | false} to */
    const button = (label, to) =>
      h("button.button", { type: "button", "aria-disabled": !to, onclick: () => to && this.#turnTo(to) }, label);
    return [
      this.source.show(draw),
      (Boolean(next) || trail.length > 0) &&
        h(
          "div.row.end",
          null,
          h("span.hint", null, `Page ${count(trail.length + 1)}`),
          button("Previous", trail.length > 0 && trail.slice(0, -1)),
          button("Next", next ? [...trail, next] : false),
        ),
    ];
  }
}
