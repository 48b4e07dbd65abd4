/** @import { Api, Sale, Stats } from "./api.js" */

export const CROWD = 2000;
const STARTS_SOON_MS = 30_000;

/** @param {Api} api @param {string} saleId */
export async function sendCrowd(api, saleId) {
  await api.call("POST /demo/crowd", {}, { sale_id: saleId, buyers: CROWD });
}

/**
 * Finds a sale that a crowd can sell out at once, or makes one, and returns its id.
 * @param {Api} api
 * @param {Sale[]} sales
 * @param {Map<string, Stats | undefined>} stats
 */
export async function saleForCrowd(api, sales, stats) {
  const ready = sales.find((sale) => {
    const state = stats.get(sale.id)?.state;
    if (
      !state ||
      sale.payment_provider !== "demo" ||
      sale.variants ||
      sale.draw_at ||
      sale.early_access ||
      sale.requires_claim
    )
      return false;
    const soon = state.phase === "open" || (state.phase === "upcoming" && state.countdown_ms < STARTS_SOON_MS);
    return soon && state.remaining > 0 && state.remaining < CROWD / 2;
  });
  if (ready) return ready.id;
  const now = api.now();
  const id = `crowd-${now.toString(36)}`;
  await api.call(
    "PUT /sales/{sale_id}",
    { sale_id: id },
    {
      title: "Headphones, one more drop",
      image_url: "/shop/img/headphones.svg",
      price: 7900,
      list_price: 19900,
      currency: "USD",
      stock: 300,
      starts_at: new Date(now + 5000).toISOString(),
      ends_at: new Date(now + 15 * 60_000).toISOString(),
      pay_within_ms: 30_000,
      payment_provider: "demo",
    },
  );
  return id;
}
