// Forecasts at every level: a series, a group with the parts that it adds up, or all of a level's
// groups.

import { button, card, muted, table } from "../dom.js";
import { counted, number } from "../format.js";
import { levelTitle } from "../forms/groups.js";
import { paged } from "../loading.js";
import { resultView } from "./result.js";
import { partialPeriodNote, periodNames } from "./totals.js";

export const PAGE_SIZE = 15;
export const LONGEST_GROUP_HISTORY = 1100; // Three years of days, which is enough for its backtest.
const MOST_PERIODS = 13;

/** The coarsest level that divides `group` further. Without one, its parts are series. */
function levelBelow(groups, group) {
  const divides = (by) =>
    by.length > groups[group].length && groups[group].every((name) => by.includes(name));
  return Object.keys(groups)
    .filter((name) => divides(groups[name]))
    .sort((a, b) => groups[a].length - groups[b].length)[0];
}

/**
 * What `choice` names. `source` has:
 * - `one({group, id}, signal)`, which gives a `series` and its `result`;
 * - `page({group, where}, cursor, signal)`, which gives `results` and `next`.
 * `context` is that of `resultView`, and `choose` moves to another choice.
 */
export async function levelView(source, choice, context, choose, signal) {
  const { group, id } = choice;
  const { groups } = context.definition;
  const parts = (filter, hasNote) =>
    paged(
      (cursor, pageSignal) => source.page(filter, cursor, pageSignal),
      ({ results }) =>
        partsTable(results, context, (part) => choose({ group: filter.group, id: part }), hasNote),
    );
  if (group && groups[group].length && id == null) {
    return card(levelTitle(groups[group]), parts({ group }, true));
  }

  const { series, result } = await source.one(choice, signal);
  if (!group) return resultView(series, result, context);
  const below = levelBelow(groups, group);
  return [
    resultView(
      { ...series, id: groups[group].length ? result.id : levelTitle([]) },
      result,
      context,
    ),
    card(
      below ? levelTitle(groups[below]) : "Its series",
      parts({ group: below, where: result.attributes }),
    ),
  ];
}

function partsTable(results, { aggregate, form }, choose, hasNote) {
  const first = results.find(({ forecast }) => forecast);
  if (!first) return muted("None of these has a forecast.");
  const titles = first.aggregate
    ? periodNames(first.aggregate, aggregate).slice(0, MOST_PERIODS)
    : [`Next ${counted(first.forecast.mean.length, "step")}`];
  const totals = (result) =>
    result.aggregate?.mean ?? (result.forecast && [result.forecast.mean.reduce((a, b) => a + b)]);
  const row = (result) => [
    button(result.id || "(empty)", () => choose(result.id), "quiet"),
    ...titles.map((_, at) => (totals(result) ? number(totals(result)[at]) : "failed")),
  ];
  return [
    table(["Expected total", ...titles.map((title) => `>${title}`)], results.map(row)),
    first.aggregate?.mean.length > MOST_PERIODS &&
      muted(`These are the first ${MOST_PERIODS} periods. The download has all.`),
    hasNote && partialPeriodNote(first, aggregate, form),
  ];
}
