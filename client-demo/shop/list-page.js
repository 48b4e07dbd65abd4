/** @import { Listing } from "../sdk/types.js" */
/** @import { Page } from "./main.js" */
/** @import { Shop } from "./visit.js" */
/** @import { Live } from "./sale-facts.js" */
import { timeline } from "../sdk/index.js";
import { LiveSales } from "./live-sales.js";
import { Load } from "./load.js";
import { discountBadge, emptyState, nextEvent, phaseBadge, picture, price, stockBar } from "./parts.js";
import { shownPhase } from "./sale-facts.js";
import { h } from "./shared/dom.js";
import { icon } from "./shared/widgets.js";
import { countdownText, dateTime, t } from "./words.js";

const RELIST_MS = 10_000;
const PAGE_SIZE = 24;
// More than fit on a large screen, and fewer than a connection may watch.
const MAX_LIVE = 60;
const SCROLL_SETTLES_MS = 200;
const MAX_TAGS = 16;
const MAX_EARLY_CLAIMS = 10;
// The order within "On sale now". Any other phase comes after these.
const BUYABLE_FIRST = ["early", "open", "entry", "drawing", "held", "paused", "sold_out"];

/** Back finds the list as it was left. @type {{listings?: Listing[], now: number, coming: number}} */
const kept = { now: PAGE_SIZE, coming: PAGE_SIZE };

/** @param {Shop} shop @param {string} [tag] @returns {Page} */
export function listPage(shop, tag) {
  const { client, redraw } = shop;
  const live = new LiveSales(shop, MAX_LIVE);
  const load = new Load(redraw, (signal) => client.listSales({ sort: "starts_at", signal }), RELIST_MS);
  /** @type {string[]} */
  let inView = [];
  const tiles = watchTiles((saleIds) => {
    inView = saleIds;
    redraw();
  });

  /** @param {Listing} listing @returns {Live} */
  function liveOf({ sale, state }) {
    const access = client.access(sale);
    return { sale, state, ...access, ...timeline(sale, state, client.now(), access.opensAt) };
  }

  /** @param {Live} view */
  function tile(view) {
    const { sale } = view;
    const next = nextEvent(view, client.now());
    return h(
      "li.card.tile",
      { key: sale.id, "data-sale": sale.id },
      picture(sale),
      h(
        "div.stack",
        null,
        h(
          "p.labels",
          null,
          shownPhase(view) === "upcoming" ? h("span.badge.info", null, dateTime(view.opensAt)) : phaseBadge(view),
          view.eligible ? discountBadge(view) : h("span.badge", null, t("notEligible")),
        ),
        h("h3", null, h("a", { href: `#/sale/${sale.id}` }, sale.title)),
        price(view),
        stockBar(view),
        next && h("p.when", null, icon("clock"), next.label, h("b", null, countdownText(view.countdownMs))),
      ),
    );
  }

  /** @param {"now" | "coming"} name @param {Live[]} views */
  function section(name, views) {
    const showMore = () => {
      kept[name] += PAGE_SIZE;
      redraw();
    };
    return (
      views.length > 0 &&
      h(
        "section.stack.shelf",
        { class: name },
        h("h2", null, t(`shelf.${name}`)),
        h("ul.tiles", null, views.slice(0, kept[name]).map(tile)),
        views.length > kept[name] && h("button.button", { onclick: showMore }, t("showMore")),
      )
    );
  }

  /** @param {Listing[]} listings */
  function shelves(listings) {
    const all = listings
      .filter(({ sale }) => !tag || sale.tags?.includes(tag))
      // The listed state decides the order, so that tiles do not jump about with each unit that returns.
      .map((listing) => ({ rank: rankOf(liveOf(listing)), view: liveOf(live.latest.get(listing.sale.id) ?? listing) }))
      .filter(({ view }) => view.phase !== "ended");
    if (all.length === 0) return emptyState("h2", t("noSales"), t("noSalesText"));
    /** @param {{view: Live}} each */
    const isComing = ({ view }) => view.phase === "upcoming" || client.now() < Date.parse(view.opensAt) - 1000;
    /** @param {{view: Live}} each */
    const opening = ({ view }) => Date.parse(view.opensAt);
    const now = all.filter((each) => !isComing(each)).sort((a, b) => a.rank - b.rank || opening(b) - opening(a));
    const coming = all.filter(isComing).sort((a, b) => opening(a) - opening(b));
    return [
      section(
        "now",
        now.map(({ view }) => view),
      ),
      section(
        "coming",
        coming.map(({ view }) => view),
      ),
    ];
  }

  return {
    title: () => t("sales"),
    draw(notices) {
      const listings = (kept.listings = load.value ?? kept.listings);
      live.follow([...onePerEarlyClaim(listings ?? []), ...inView]);
      return h(
        "div.stack.list",
        null,
        h("div.intro.stack.tight", null, h("h1", null, t("headline")), h("p.muted", null, t("tagline"))),
        notices(),
        listings ? client.status === "online" && load.note(t("listStale")) : load.placeholder(),
        listings && tagLinks(listings, tag),
        listings && shelves(listings),
      );
    },
    drawn: tiles.update,
    close() {
      load.close();
      tiles.close();
      live.follow([]);
    },
  };
}

/**
 * Only a watch tells whether the visitor has a claim, and early access decides where a sale belongs in the list.
 * @param {Listing[]} listings
 */
function onePerEarlyClaim(listings) {
  const byClaim = new Map(
    listings.flatMap(({ sale }) => (sale.early_access ? [[sale.early_access.claim, sale.id]] : [])),
  );
  return [...byClaim.values()].slice(0, MAX_EARLY_CLAIMS);
}

/** @param {Live} view */
function rankOf(view) {
  const rank = BUYABLE_FIRST.indexOf(shownPhase(view));
  return rank < 0 ? BUYABLE_FIRST.length : rank;
}

/** @param {Listing[]} listings @param {string} [current] */
function tagLinks(listings, current) {
  const tags = [...new Set([current ?? [], ...listings.map(({ sale }) => sale.tags ?? [])].flat())].slice(0, MAX_TAGS);
  /** @param {string} text @param {string} [tag] */
  const link = (text, tag) =>
    h("a.button", { href: tag ? `#/?tag=${encodeURIComponent(tag)}` : "#/", "aria-current": tag === current }, text);
  const links = tags.sort().map((tag) => link(tag, tag));
  return tags.length > 0 && h("nav.tags", { "aria-label": t("tags") }, link(t("allTags")), links);
}

/**
 * Tells which sales have a tile on the screen or close to it.
 * @param {(saleIds: string[]) => void} onChange
 */
function watchTiles(onChange) {
  /** @type {Map<Element, boolean>} whether each tile is in view */
  const tiles = new Map();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;
  const tell = () => {
    timer = undefined;
    onChange([...tiles].flatMap(([tile, seen]) => (seen && tile.getAttribute("data-sale")) || []));
  };
  const observer = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) if (tiles.has(target)) tiles.set(target, isIntersecting);
      timer ??= setTimeout(tell, SCROLL_SETTLES_MS);
    },
    { rootMargin: "200px" },
  );
  return {
    update() {
      for (const tile of tiles.keys()) if (!tile.isConnected && tiles.delete(tile)) observer.unobserve(tile);
      for (const tile of document.querySelectorAll(".tile")) {
        if (!tiles.has(tile) && tiles.set(tile, false)) observer.observe(tile);
      }
    },
    close() {
      observer.disconnect();
      clearTimeout(timer);
    },
  };
}
