/** @import { Order, Sale, SaleView, State } from "./types.js" */
/** @import { Claims } from "./access.js" */
/** @import { Clock } from "./clock.js" */
/** @import { Connection, Timer } from "./connection.js" */
/** @import { Orders } from "./orders.js" */
/** @import { Purchases } from "./purchases.js" */
import { tell } from "./emitter.js";
import { FlashgateError } from "./errors.js";
import { isStored } from "./orders.js";
import { persist, Scope } from "./retry.js";
import { timeline } from "./timeline.js";

// A place in line is asked for, not pushed. The longer the line, the less often each member asks.
const REFRESH_MS = 1500;
const REFRESH_MS_PER_WAITER = 1;
const MAX_REFRESH_MS = 60_000;
// One who leaves and one who joins cancel out in the state, so a line that seems to stand is asked about too, less often.
const STANDING_LINE_FACTOR = 8;

/** @typedef {{onChange: (view: SaleView) => void, onError: (error: FlashgateError) => void}} Watcher */
/** @typedef {{connection: Connection, orders: Orders, purchases: Purchases, claims: Claims, clock: Clock}} Parts */

/** Keeps one sale up to date for all its watchers. */
export class Watch {
  /** @type {Set<Watcher>} */
  watchers = new Set();
  /** @type {Sale | undefined} */
  sale;

  #saleId;
  #parts;
  #onRefused;
  /** @type {State | undefined} */
  #state;
  /** @type {Scope | undefined} */
  #asking;
  #lineMoved = false;
  #snapshotVersion = 0;
  #stopped = false;
  /** @type {Timer} */
  #tick;
  /** @type {Timer} */
  #refresh;
  /** @type {Timer} */
  #slowRefresh;

  /**
   * @param {string} saleId
   * @param {Parts} parts
   * @param {() => void} onRefused
   */
  constructor(saleId, parts, onRefused) {
    this.#saleId = saleId;
    this.#parts = parts;
    this.#onRefused = onRefused;
  }

  /** Subscribes, and takes a snapshot. */
  async sync() {
    const { connection, orders, claims } = this.#parts;
    this.#stopAsking();
    if (this.#stopped || connection.status !== "online") return;
    const scope = (this.#asking = new Scope());
    try {
      await persist(scope, async () => {
        const before = orders.list(this.#saleId);
        this.#lineMoved = false;
        const reply = await connection.request({ type: "watch", sale_id: this.#saleId, quiet: true });
        if (scope.error) return;
        claims.learn(reply.claims);
        this.#takeSnapshot(reply.sale, reply.state, reply.orders ?? [], before);
      });
    } catch (error) {
      if (scope.error) return;
      this.#onRefused();
      for (const { onError } of this.watchers) tell(onError, /** @type {FlashgateError} */ (error));
    }
  }

  stop() {
    this.#stopped = true;
    this.#stopAsking();
    clearTimeout(this.#tick);
  }

  /** @param {Sale} sale */
  takeSale(sale) {
    if (!this.sale || sale.version >= this.sale.version) this.sale = sale;
    this.show();
  }

  /** @param {State} state */
  takeState(state) {
    const last = this.#state;
    if (last && (state.waiting !== last.waiting || state.unpaid !== last.unpaid)) this.#lineMoved = true;
    this.#state = state;
    this.show();
  }

  /** Tells the watchers, and again when the countdown passes its next whole second. */
  show() {
    const { orders, purchases, claims, clock } = this.#parts;
    const { sale } = this;
    const state = this.#state;
    if (!sale || !state || this.#stopped) return;
    const access = claims.accessTo(sale);
    const view = {
      sale,
      state,
      ...access,
      ...timeline(sale, state, clock.now(), access.opensAt),
      orders: orders.list(sale.id),
      buying: purchases.underWay(sale.id),
      unanswered: purchases.unanswered(sale.id),
    };
    clearTimeout(this.#tick);
    if (view.countdownMs > 0) this.#tick = setTimeout(() => this.show(), (view.countdownMs % 1000) + 1);
    this.#planRefresh(view);
    for (const { onChange } of [...this.watchers]) tell(onChange, view);
  }

  /**
   * @param {Sale} sale
   * @param {State} state
   * @param {Order[]} listed
   * @param {Order[]} before what was known when the snapshot was asked for
   */
  #takeSnapshot(sale, state, listed, before) {
    const { orders, purchases } = this.#parts;
    // Pushes read along with the reply are handled before it, and may be newer.
    if (!this.#state || Date.parse(state.now) >= Date.parse(this.#state.now)) this.#state = state;
    for (const order of listed) orders.merge(order);
    for (const order of purchases.underWay(sale.id) ? [] : before) {
      if (!listed.some(({ key }) => key === order.key)) orders.forget(order);
    }
    this.#asking = undefined;
    this.#snapshotVersion = sale.version;
    this.takeSale(sale);
  }

  /** @param {SaleView} view */
  #planRefresh({ sale, state, orders, buying }) {
    if (this.#refresh !== undefined || this.#asking) return;
    const inLine = sale.draw_at && !sale.draw_seed ? [] : orders.filter((order) => order.status === "waiting");
    const placeInDoubt = inLine.some(({ ahead }) => ahead === undefined || (ahead > 0 && this.#lineMoved));
    // Another tab's provisional order can vanish without a word.
    const orphan = !buying && !orders.every(isStored);
    const newClaim = sale.version > this.#snapshotVersion && this.#parts.claims.lacksNewsOf(sale);
    const ms = Math.min(MAX_REFRESH_MS, REFRESH_MS + state.waiting * REFRESH_MS_PER_WAITER) * (0.5 + Math.random());
    if (placeInDoubt || orphan || newClaim || state.sale_version > sale.version) {
      this.#refresh = setTimeout(() => this.sync(), ms);
    } else if (inLine.some(({ ahead }) => ahead)) {
      this.#slowRefresh ??= setTimeout(() => this.sync(), ms * STANDING_LINE_FACTOR);
    }
  }

  #stopAsking() {
    this.#asking?.end(new FlashgateError("aborted", "the snapshot is no longer wanted"));
    clearTimeout(this.#refresh);
    clearTimeout(this.#slowRefresh);
    this.#asking = this.#refresh = this.#slowRefresh = undefined;
  }
}
