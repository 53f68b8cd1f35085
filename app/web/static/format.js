// Numbers and times as text. They are English, like the service's sentences beside them.

const DIGITS = 4;
const usual = new Intl.NumberFormat("en", { maximumSignificantDigits: DIGITS });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const lists = new Intl.ListFormat("en-GB");
const moments = new Intl.DateTimeFormat("en-GB", {
  year: "numeric",
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  timeZoneName: "short",
});

export function number(value) {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  return (size >= 1000 ? whole : usual).format(value);
}

/** Like `number`, with enough digits to tell a forecast from its bounds. */
export function numberFor(forecast) {
  const widths = (forecast?.intervals ?? []).map(({ lower, upper }) => upper[0] - lower[0]);
  const ratio = Math.abs(forecast?.point[0]) / Math.min(...widths.filter((width) => width > 0));
  const digits = Math.min(Math.ceil(Math.log10(ratio)) + 2, 10);
  if (!(digits > DIGITS)) return number;
  const precise = new Intl.NumberFormat("en", {
    maximumSignificantDigits: digits,
    maximumFractionDigits: 0,
    roundingPriority: "morePrecision",
  });
  return (value) => (value == null ? "–" : precise.format(value));
}

export const percent = (share) => (share == null ? "–" : `${whole.format(100 * share)}%`);
export const counted = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;
export const moment = (time) => (time ? moments.format(new Date(time)) : "–");

/** "a, b and c", or "a, b, c, d and 7 more". */
export function listed(names, count = names.length) {
  const shown = names.slice(0, 4);
  return lists.format(
    count > shown.length ? [...shown, `${number(count - shown.length)} more`] : shown,
  );
}
