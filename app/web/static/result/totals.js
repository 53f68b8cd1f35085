// A forecast's totals by calendar period, and when it passes a threshold.

import { h, note, table } from "../dom.js";
import { number, percent } from "../format.js";
import { remedy } from "../refusals.js";

const DAY = 86_400_000;
const MONTHS = { MS: 1, QS: 3, YS: 12 };
const months = new Intl.DateTimeFormat("en", { month: "short", year: "numeric", timeZone: "UTC" });

const dayOf = (timestamp) => new Date(timestamp.slice(0, 10));

function periodName(timestamp, alias) {
  const day = dayOf(timestamp);
  return (
    {
      W: `Week to ${timestamp.slice(0, 10)}`,
      MS: months.format(day),
      QS: `Q${Math.floor(day.getUTCMonth() / 3) + 1} ${day.getUTCFullYear()}`,
      YS: `${day.getUTCFullYear()}`,
    }[alias] ?? timestamp.slice(0, 10)
  );
}

export function periodNames({ timestamps, complete }, alias) {
  return timestamps.map(
    (timestamp, at) => periodName(timestamp, alias) + (complete[at] ? "" : ", in part"),
  );
}

/** The horizon that reaches the end of the last period. */
function wholeHorizon({ forecast: { timestamps }, aggregate }, alias) {
  const start = dayOf(aggregate.timestamps.at(-1));
  const end = MONTHS[alias]
    ? start.setUTCMonth(start.getUTCMonth() + MONTHS[alias])
    : start.getTime() + DAY;
  const clock = (timestamp) =>
    Date.parse(timestamp.length > 10 ? `${timestamp.slice(0, 19)}Z` : timestamp);
  const [first, last] = [timestamps[0], timestamps.at(-1)].map(clock);
  const step = (last - first) / (timestamps.length - 1);
  return timestamps.length + Math.max(1, Math.round((end - last) / step) - 1 || 1);
}

/** If the horizon cuts the last period short, a way to lengthen the one in `form`. */
export function partialPeriodNote(result, alias, form) {
  if (!result.aggregate || result.aggregate.complete.at(-1)) return null;
  const name = periodName(result.aggregate.timestamps.at(-1), alias);
  return note(
    "advice",
    `The forecast ends before ${name} does.`,
    remedy("Forecast all of it", form.elements.horizon, wholeHorizon(result, alias)),
  );
}

export function totalsTable({ aggregate }, alias) {
  const { mean, actual, intervals } = aggregate;
  const row = (name, at) => [
    name,
    h("b", number(mean[at])),
    actual[at] ? number(actual[at]) : "",
    ...intervals.map(({ lower, upper }) => `${number(lower[at])} to ${number(upper[at])}`),
  ];
  const titles = [
    "Period",
    ">Expected total",
    ">Of which so far",
    ...intervals.map(({ level }) => `>${level}% range`),
  ];
  return table(titles, periodNames(aggregate, alias).map(row));
}

export function crossingSentence({ threshold, direction, probability, earliest, likely, latest }) {
  const when = (time) => (typeof time === "number" ? `step ${time}` : time);
  const limit = threshold.toLocaleString("en", { maximumFractionDigits: 10 });
  const passing = `${direction === "above" ? "rise above" : "fall below"} ${limit}`;
  if (earliest == null) {
    return h(
      "p",
      h("b", `Unlikely to ${passing}`),
      " within this forecast: the chance is under 5%.",
    );
  }
  if (likely == null) {
    return h(
      "p",
      h("b", `${percent(probability.at(-1))} chance that it will ${passing}`),
      ` within this forecast, from ${when(earliest)} on.`,
    );
  }
  return h(
    "p",
    h("b", `Likely to ${passing} by ${when(likely)}.`),
    earliest !== likely && ` It could be as early as ${when(earliest)}.`,
    latest != null && latest !== likely && ` It almost surely will by ${when(latest)}.`,
  );
}
