// What to report beside the forecast: totals by calendar period, and when a threshold is passed.

import { h, select } from "../dom.js";
import { choiceField, givenIn, numberField } from "./fields.js";

/** Each period's name, and the frequencies that are too slow for it. */
const PERIODS = {
  D: ["Day", /^\d*[A-Z]/],
  W: ["Week", /^\d*(W|[BS]?M|B?Q|B?H?Y)/],
  MS: ["Month", /^\d*B?(M|Q|H?Y)/],
  QS: ["Quarter", /^\d*B?(Q|H?Y)/],
  YS: ["Year", /^\d*B?Y/],
};

/** The fields that `reportOf` reads, filled with what `reportValues` gave. */
export function reportFields(frequency, { aggregate, direction, threshold } = {}) {
  const slower = Object.entries(PERIODS).filter(
    ([, [, tooSlow]]) => frequency && !tooSlow.test(frequency),
  );
  const periods = new Map(slower.map(([alias, [name]]) => [alias, name]));
  return [
    periods.size > 0 &&
      choiceField("aggregate", [["", "None"], ...periods], periods.has(aggregate) ? aggregate : ""),
    h(
      "div.row.joined",
      numberField("threshold", threshold),
      select(
        { name: "direction", "aria-label": "Side of the threshold" },
        { above: "Upper limit", below: "Lower limit" },
        direction,
      ),
    ),
  ];
}

/** What the fields hold, so that another page can show the same. */
export function reportValues(form) {
  const { aggregate, direction, threshold } = givenIn(form);
  return { aggregate, threshold, direction: threshold && direction };
}

export function reportOf(form) {
  const { aggregate, direction, threshold } = reportValues(form);
  return { aggregate, ...(threshold && { [direction]: Number(threshold) }) };
}
