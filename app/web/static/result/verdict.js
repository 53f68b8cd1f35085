// How good a forecast is likely to be, in one sentence.

import { h } from "../dom.js";
import { counted, number } from "../format.js";

const USUALLY = 0.8; // The share of the tested forecasts that were as close as the sentence says.
const FEWEST_TESTED = 8;
const LARGEST_PERCENT = 50; // Beyond it, as with small counts, a percentage says little.
const DAY = 86_400_000;
const SEASONS = [
  ["yesterday", 0.9, 1.1],
  ["last week", 4.5, 7.5],
  ["last month", 27, 32],
  ["last year", 350, 372],
];

function usual(errors) {
  return errors.toSorted((a, b) => a - b)[Math.ceil(USUALLY * errors.length) - 1];
}

function closeness(pairs) {
  const errors = pairs.map(([actual, point]) => Math.abs(point - actual));
  const percent = 100 * usual(errors.map((error, at) => error && error / Math.abs(pairs[at][0])));
  if (percent > LARGEST_PERCENT) return `±${number(Number(usual(errors).toPrecision(2)))}`;
  return `${Math.max(0.1, percent < 1 ? Math.ceil(10 * percent) / 10 : Math.ceil(percent))}%`;
}

/** What the benchmark repeats: "last year", "the last value" and so on. */
function repeated(benchmark, { timestamps }) {
  const steps = Number(/\[(\d+)]/.exec(benchmark.folds.at(-1).model)?.[1] ?? 1);
  if (steps === 1) return "the last value";
  const days = (Date.parse(timestamps?.[steps]) - Date.parse(timestamps?.[0])) / DAY;
  return (
    SEASONS.find(([, least, most]) => days >= least && days <= most)?.[0] ??
    `the last ${steps} values`
  );
}

/** `backtest` is the series' own, or null if it is too short for one. */
export function verdict(backtest, series) {
  const folds = backtest?.models[0].folds ?? [];
  const pairs = folds.flatMap(({ actual, point }) => actual.map((value, at) => [value, point[at]]));
  const tested = pairs.filter(([actual]) => actual != null);
  if (tested.length < FEWEST_TESTED) {
    return h("p.verdict", "There is too little history to say how good this forecast is.");
  }
  const isBetter = backtest.beats_seasonal_naive;
  let comparison = "";
  if (isBetter != null) {
    const benchmark = repeated(backtest.models.at(-1), series);
    comparison = `, ${isBetter ? "and" : "but no"} better than repeating ${benchmark}`;
  }
  const title = `Four in five of ${number(tested.length)} forecasts of its own past were this close.`;
  return h(
    "p.verdict",
    { "data-good": String(isBetter), title },
    `Usually within ${closeness(tested)}${comparison}.`,
  );
}

/** How an earlier forecast has done, if any `actuals` have come since. */
export function outcomeSentence({ point, intervals: [interval] }, actuals) {
  const steps = [...actuals.keys()].filter((step) => actuals[step] != null);
  if (!steps.length) return null;
  const inside =
    interval &&
    steps.filter(
      (step) => interval.lower[step] <= actuals[step] && actuals[step] <= interval.upper[step],
    );
  return h(
    "p",
    h("b", `Since this forecast, ${counted(steps.length, "actual has", "actuals have")} come in.`),
    ` It was usually within ${closeness(steps.map((step) => [actuals[step], point[step]]))}`,
    inside && `, and its ${interval.level}% range held ${number(inside.length)} of them`,
    ".",
  );
}
