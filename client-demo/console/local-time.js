// Times as an operator types them: local, and without an offset.

// How far clocks go back, anywhere.
const SHIFTS_MS = [1800_000, 3600_000, 7200_000];

/** The value of a datetime-local input. @param {string | number} time */
export function localText(time) {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

/** The instants that a text names: none when the clocks skip it, and two when they go back. @param {string} text */
export function instantsOf(text) {
  const whole = text.length === 16 ? `${text}:00` : text;
  const first = Date.parse(whole);
  if (Number.isNaN(first)) return [];
  return [first, ...SHIFTS_MS.map((shift) => first + shift)].filter((instant) => localText(instant) === whole);
}

/** Whether the local time comes twice, and this is the second. @param {string} time */
export const isSecondPass = (time) => Date.parse(time) >= instantsOf(localText(time))[1];

/** The zone with its offset at that instant, which summer time changes. @param {number} instant */
export function zoneAt(instant) {
  const format = new Intl.DateTimeFormat("en", { timeZoneName: "longOffset" });
  const offset = format.formatToParts(instant).find(({ type }) => type === "timeZoneName");
  const { timeZone } = format.resolvedOptions();
  return timeZone === "UTC" ? timeZone : `${timeZone}, ${offset?.value.replace("GMT", "UTC")}`;
}
