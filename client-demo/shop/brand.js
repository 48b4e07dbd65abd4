// The shop's own name, logo and colour.
/** @import { Config } from "./visit.js" */
import { h } from "./shared/dom.js";
import { icon } from "./shared/widgets.js";

/** @typedef {number[]} Colour red, green and blue, up to 255 */

// WCAG asks for 4.5.
const READABLE = 4.6;
const [BLACK, WHITE] = [Array(3).fill(0), Array(3).fill(255)];
// Of the backgrounds in base.css that a price or the stock's bar stands on, these give the least contrast.
const [LIGHT_GROUND, DARK_GROUND] = [
  [0xee, 0xec, 0xe7],
  [0x2a, 0x2a, 0x2e],
];

let logoIsBroken = false;

/** @param {Config} config */
export const nameOfShop = (config) => config.name || "Flashgate";

/** The logo, and the name beside it. @param {Config} config */
export function brandMark(config) {
  const onerror = () => (logoIsBroken = true);
  const logo = config.logo_url && !logoIsBroken && h("img.logo", { src: config.logo_url, alt: "", onerror });
  return [logo || icon(config.name ? "bag" : "bolt"), h("span", null, nameOfShop(config))];
}

/** Gives the document the shop's colour and icon. @param {Config} config */
export function takeBrand({ color, logo_url }) {
  paint(document.documentElement, color);
  if (logo_url) document.querySelector("link[rel=icon]")?.setAttribute("href", logo_url);
}

/**
 * Buttons get the colour itself, with black or white text. Prices get the nearest shade that can be read.
 * @param {HTMLElement} element
 * @param {string | undefined} text a colour in CSS. Without one, the styles' own stay.
 */
export function paint(element, text) {
  const colour = text ? parse(text) : undefined;
  const shades = {
    "--brand": colour,
    "--on-brand": colour && (contrast(colour, WHITE) >= contrast(colour, BLACK) ? WHITE : BLACK),
    "--brand-on-light": colour && readable(colour, LIGHT_GROUND, BLACK),
    "--brand-on-dark": colour && readable(colour, DARK_GROUND, WHITE),
  };
  for (const [name, shade] of Object.entries(shades)) element.style.setProperty(name, shade ? `rgb(${shade})` : null);
  element.style.setProperty("--brand-line", colour ? "var(--brand-ink)" : null);
}

/** A canvas spells every opaque sRGB colour as #rrggbb. @param {string} text */
function parse(text) {
  const canvas = document.createElement("canvas").getContext("2d");
  if (!canvas) return undefined;
  canvas.fillStyle = "transparent";
  canvas.fillStyle = text;
  const channels = /^#(..)(..)(..)$/.exec(String(canvas.fillStyle))?.slice(1);
  return channels?.map((hex) => parseInt(hex, 16));
}

/** @param {Colour} colour @param {Colour} ground @param {Colour} towards */
function readable(colour, ground, towards) {
  for (let share = 0; ; share += 0.02) {
    const shade = colour.map((channel, i) => Math.round(channel + (towards[i] - channel) * share));
    if (contrast(shade, ground) >= READABLE) return shade;
  }
}

/** As WCAG defines it. @param {Colour} a @param {Colour} b */
function contrast(a, b) {
  const linear = (/** @type {number} */ c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
  const [x, y] = [a, b].map((colour) =>
    [0.2126, 0.7152, 0.0722].reduce((sum, weight, i) => sum + weight * linear(colour[i] / 255), 0.05),
  );
  return Math.max(x / y, y / x);
}
