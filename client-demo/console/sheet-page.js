// Makes and changes sales from a spreadsheet. The node reads the file, so the console and `sale apply` agree.
/** @import { Content } from "../shop/shared/dom.js" */
/** @import { Page } from "./main.js" */
/** @import { Outcome } from "./outcomes.js" */
/** @import { Plan } from "./sheet-plan.js" */
import { hasCode } from "../sdk/errors.js";
import { focusSoon, h, submitted } from "../shop/shared/dom.js";
import { field } from "../shop/shared/widgets.js";
import { explain, NO_SUCH_VERSION } from "./api.js";
import { count, counted, pageHead } from "./parts.js";
import { planPanels, refusalOf, stepsOf, summaryOf, whereIs } from "./sheet-plan.js";

/** @typedef {{name: string, content: string, tz: string, defaults: string, prune: string}} Sheet */

const MAX_MIB = 4;
const MAX_DANGERS_SHOWN = 5;
const PREVIEW = "Preview";
const FROM_FILE = { "Flashgate-Source": "file" };

/** @param {File} file @returns {Promise<string>} */
function base64Of(file) {
  if (file.size > MAX_MIB << 20) throw new RangeError(`${file.name} is larger than ${MAX_MIB} MiB`);
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^.*,/, ""));
    // A browser will not read a file that was saved again after it was chosen.
    reader.onerror = () => reject(new Error(`${file.name} has changed or cannot be read. Choose it again`));
    reader.readAsDataURL(file);
  });
}

/** @type {Page} */
export const sheetPage = ({ api, work, redraw }) => {
  const ownZone = new Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zones = [...new Set([ownZone, "UTC", ...Intl.supportedValuesOf("timeZone")])];
  /** The panels are made once, since a sheet may have a thousand sales. @type {{sheet: Sheet, plan: Plan, panels: Content} | undefined} */
  let shown;
  let fault = "";
  let edits = 0;
  let progress = "";

  function forget() {
    edits++;
    [shown, fault] = [undefined, ""];
    redraw();
  }

  /** @param {Sheet} sheet */
  async function plan(sheet) {
    const before = edits;
    const plan = await api.call("POST /sheets/check", {}, sheet);
    if (before === edits) shown = { sheet, plan, panels: planPanels(plan, sheet.tz) };
    redraw();
    return plan;
  }

  /** @param {Record<string, any>} values */
  async function preview({ file, tz, defaults, prune }) {
    forget();
    try {
      await plan({ name: file.name, content: await base64Of(file), tz, defaults, prune: prune.trim() });
    } catch (error) {
      fault = `Nothing was changed.\n${error instanceof Error ? error.message : error}`;
    }
    focusSoon("#preview");
  }

  /** @param {Plan} plan @returns {Promise<Outcome>} */
  async function carryOut(plan) {
    const { made, changed, pruned } = stepsOf(plan);
    const edited = [...made, ...changed];
    for (const [done, planned] of edited.entries()) {
      const { sale, current, refusal } = planned;
      const sent = { ...sale, version: current?.version ?? NO_SUCH_VERSION };
      progress = `${count(done)} of ${count(edited.length)} applied…`;
      redraw();
      await api
        .call("PUT /sales/{sale_id}", { sale_id: sale.id, force: Boolean(refusal) }, sent, FROM_FILE)
        .catch((error) => {
          const state = `${count(done)} of ${counted(edited.length, "sale")} applied; confirm again for the rest.`;
          throw new Error(`${state} ${whereIs(planned)}: ${explain(error)}`);
        });
    }
    let kept = 0;
    for (const { sale } of pruned) {
      await api.call("DELETE /sales/{sale_id}", { sale_id: sale.id }).catch((error) => {
        if (hasCode(error, "wrong_status")) kept++;
        else if (!hasCode(error, "not_found")) throw error;
      });
    }
    await work.go("#/");
    const text = `${counted(made.length, "sale")} made, ${count(changed.length)} changed and ${count(pruned.length - kept)} deleted.`;
    return kept ? { tone: "warn", text: `${text} Kept, because an order came meanwhile: ${count(kept)}.` } : { text };
  }

  /** @param {Sheet} sheet @param {Plan} seen */
  const apply = (sheet, seen) =>
    work.ask({
      seen,
      reread: () => plan(sheet),
      question: (plan) => questionOf(sheet, plan, api.now()),
      run: (_, plan) => carryOut(plan).finally(() => (progress = "")),
    });

  /** @param {NonNullable<typeof shown>} shown */
  function verdict({ sheet, plan }) {
    const { refused, made, changed, pruned } = stepsOf(plan);
    if (refused.length > 0)
      return h("p.note.hot", null, "Nothing can be applied until the refused sales are corrected.");
    if (made.length + changed.length + pruned.length === 0)
      return h("p.note.good", null, "The sales are as the sheet says.");
    return h(
      "div.note.info.row.apart",
      null,
      h("p", null, progress || `${summaryOf(plan)}. Times are in ${sheet.tz}.`),
      work.button("Apply", () => apply(sheet, plan), { style: "primary" }),
    );
  }

  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    const values = submitted(event);
    void work.act(PREVIEW, () => preview(values));
  }
  // Choosing the same file again must count as a choice.
  const onclick = (/** @type {{target: HTMLInputElement}} */ { target }) => (target.value = "");

  return () => [
    pageHead("Apply a sheet", {
      above: ["#/", "Sales"],
      below: "Each row is a sale, or a variant of one. You see what would happen before anything changes.",
      actions: h(
        "a.button",
        { href: new URL("sample.csv", import.meta.url), download: "sales.csv" },
        "Download a sample",
      ),
    }),
    h(
      "form.card.stack",
      { onsubmit, oninput: forget },
      field("Sheet", {
        name: "file",
        type: "file",
        accept: ".csv,.tsv,.txt,.xlsx",
        required: true,
        onclick,
        hint: `CSV or XLSX, up to ${MAX_MIB} MiB`,
      }),
      field(
        "Time zone",
        { name: "tz", tag: "select", hint: "Of the sheet’s times that have no offset" },
        zones.map((zone) => h("option", null, zone)),
      ),
      field("Tag to prune", {
        name: "prune",
        hint: "Optional. Sales with this tag are deleted if the sheet lacks them and they have no order.",
      }),
      field("Defaults", {
        name: "defaults",
        tag: "textarea",
        rows: 2,
        placeholder: "currency: EUR",
        hint: "Optional. Fields in YAML, for what the sheet leaves out.",
      }),
      h(
        "div.row",
        null,
        h("button.button", { class: !shown && "primary", "aria-busy": work.isRunning(PREVIEW) }, PREVIEW),
      ),
    ),
    h(
      "div.stack",
      { id: "preview", tabindex: -1 },
      fault && h("p.note.hot.lines", { role: "alert" }, fault),
      shown && verdict(shown),
      shown?.panels,
    ),
  ];
};

/** @param {Sheet} sheet @param {Plan} plan @param {number} now @returns {import("./dialog.js").Question} */
function questionOf({ name }, plan, now) {
  const { refused, dangerous, made, changed, pruned } = stepsOf(plan);
  const opening = made.filter(({ sale }) => Date.parse(sale.early_access?.starts_at ?? sale.starts_at) <= now);
  const cautions = [
    opening.length > 0 && `New sales whose start is in the past, and which open at once: ${count(opening.length)}.`,
    ...dangerous.slice(0, MAX_DANGERS_SHOWN).map(refusalOf),
    dangerous.length > MAX_DANGERS_SHOWN && `The preview marks ${count(dangerous.length - MAX_DANGERS_SHOWN)} more.`,
  ];
  // Any other change of the plan is a reason to ask again, too.
  const key = JSON.stringify([
    [...made, ...changed].map(({ sale, current, refusal }) => [sale.id, current?.version, Boolean(refusal)]),
    pruned.map(({ sale }) => sale.id),
  ]);
  return {
    title: `Apply ${name}?`,
    text: `${summaryOf(plan)}.`,
    fields: h(
      "div.stack.tight",
      { key },
      cautions.map((text) => text && h("p.note.warn", null, text)),
    ),
    yes: dangerous.length > 0 ? "Apply anyway" : "Apply the sheet",
    obstacle: refused.length > 0 && refusalOf(refused[0]),
  };
}
