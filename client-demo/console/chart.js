/** @import { Schemas } from "../admin-api.js" */
import { h } from "../shop/shared/dom.js";
import { count } from "./parts.js";

const SHORTEST_MS = 30_000;
const RUSH_MS = 60_000;
// In a longer course than this, a rush is too narrow to read.
const LONG_MS = 5 * RUSH_MS;
const SERIES = /** @type {const} */ (["remaining", "unpaid", "paid"]);

/** @typedef {Schemas["Report"]["timeline"][number]} Point */
/** @typedef {Point & {from: number, to: number}} Span */

export const legend = () =>
  h(
    "ul.legend.row",
    null,
    [...SERIES, "attempts"].map((name) => h("li", { class: name }, name)),
  );

/** A sale's whole course and, if that is long, its busiest minute. @param {Point[]} timeline */
export function charts(timeline) {
  const spans = timeline.map((point) => ({
    ...point,
    from: Date.parse(point.at),
    to: Date.parse(point.at) + point.span_ms,
  }));
  if (spans.length === 0) return h("p.nothing.muted", null, "Nothing has moved yet.");
  const [from, to] = [spans[0].from, spans[spans.length - 1].to];
  const rush = to - from > LONG_MS ? startOfRush(spans) : undefined;
  return [
    chart("Units over time", spans, from, Math.max(to, from + SHORTEST_MS)),
    rush !== undefined && h("h3", null, "The busiest minute"),
    rush !== undefined && chart("The busiest minute", spans, rush, rush + RUSH_MS),
  ];
}

/** @param {Span[]} spans */
function startOfRush(spans) {
  let best = { attempts: 0, from: /** @type {number | undefined} */ (undefined) };
  let [attempts, end] = [0, 0];
  for (const span of spans) {
    while (end < spans.length && spans[end].from < span.from + RUSH_MS) attempts += spans[end++].attempts;
    if (attempts > best.attempts) best = { attempts, from: span.from };
    attempts -= span.attempts;
  }
  return best.from;
}

/** @param {string} name @param {Span[]} all @param {number} from @param {number} to */
function chart(name, all, from, to) {
  const spans = all.filter((span) => span.to > from && span.from < to);
  const [first, last] = [spans[0], spans[spans.length - 1]];
  const total = (/** @type {Span} */ span) => span.remaining + span.unpaid + span.paid;
  // Nothing is sold before the first attempt.
  const untouched = first.attempts > 0 ? { remaining: total(first), unpaid: 0, paid: 0 } : first;
  const before = all[all.indexOf(first) - 1] ?? untouched;
  const rate = (/** @type {Span} */ span) => (1000 * span.attempts) / Math.max(1000, span.span_ms);
  const [top, peak] = [
    roundUp(Math.max(before.remaining, ...spans.map(total))),
    Math.ceil(Math.max(...spans.map(rate))),
  ];
  /** @param {number} at */
  const x = (at) => (1000 * (Math.min(to, Math.max(from, at)) - from)) / (to - from);

  /** Between two spans nothing moved, so the line stays level until the next begins. @param {typeof SERIES[number]} name */
  function series(name) {
    /** @param {number} at @param {number} units */
    const point = (at, units) => `${x(at).toFixed(1)},${(100 - (100 * units) / top).toFixed(1)}`;
    const points = spans
      .map((span, index) => `${point(span.from, (spans[index - 1] ?? before)[name])} ${point(span.to, span[name])}`)
      .join(" ");
    const area = `${x(first.from)},100 ${points} ${x(last.to)},100`;
    return h("g", { class: name }, h("polygon", { points: area }), h("polyline", { points }));
  }

  /** @param {Span} span */
  function bar(span) {
    const width = Math.max(2, 0.85 * (x(span.to) - x(span.from))).toFixed(1);
    return `M${x(span.from).toFixed(1)} 100V${Math.min(97, 100 - (100 * rate(span)) / peak).toFixed(1)}h${width}V100z`;
  }

  const withDay = new Date(from).toDateString() !== new Date().toDateString() || to - from > 12 * 3600_000;
  /** @param {number} share */
  const time = (share) =>
    new Date(from + (to - from) * share).toLocaleString(undefined, {
      ...(withDay ? { month: "short", day: "numeric" } : {}),
      hour: "2-digit",
      minute: "2-digit",
      second: to - from < 3600_000 ? "2-digit" : undefined,
      hourCycle: "h23",
    });
  const units = SERIES.map((name) => `${last[name]} ${name}`).join(", ");
  const frame = { viewBox: "0 0 1000 100", preserveAspectRatio: "none" };
  /** @param {string} axis @param {string[]} labels */
  const scale = (axis, labels) =>
    h(
      `div.${axis}-axis`,
      null,
      labels.map((label) => h("span", null, label)),
    );
  return h(
    "div.chart",
    { role: "img", "aria-label": `${name}. At the end ${units}. At most ${peak} attempts a second.` },
    scale(
      "y",
      [4, 3, 2, 1, 0].map((step) => count((top * step) / 4)),
    ),
    h("svg", frame, h("path.grid", { d: "M0 0h1000M0 25h1000M0 50h1000M0 75h1000M0 100h1000" }), SERIES.map(series)),
    scale("y", [`${count(peak)}/s`, "0"]),
    h(
      "svg",
      frame,
      h("path.grid", { d: "M0 100h1000" }),
      h("path.attempts", { d: spans.filter(rate).map(bar).join("") }),
    ),
    scale("x", [0, 0.5, 1].map(time)),
  );
}

/** The top of an axis with four whole, round steps. @param {number} most */
function roundUp(most) {
  const step = Math.max(1, most / 4);
  const unit = Math.max(1, 10 ** Math.floor(Math.log10(step)) / 2);
  return 4 * unit * Math.ceil(step / unit);
}
