// One forecast: a verdict and a chart, with the numbers and the tests folded away.

import { call } from "../api.js";
import { badge, card, disclosure, fill, h, muted, note, table } from "../dom.js";
import { numberFor } from "../format.js";
import { loading } from "../loading.js";
import { offering, refusal } from "../refusals.js";
import { inPlainWords } from "../wording.js";
import { fanChart } from "./chart.js";
import { backtestDetails, modelDetails, residualTests } from "./details.js";
import { crossingSentence, partialPeriodNote, totalsTable } from "./totals.js";
import { outcomeSentence, verdict } from "./verdict.js";

const MOST_ROWS = 500;

/**
 * `definition` has the `model` and the `horizon` that gave the result, and `aggregate` is the
 * period of its totals. `form` holds the options that the user can change, and `offers` lead on
 * from a failure.
 */
export function resultView(series, result, { definition, aggregate, form, offers = [] }) {
  if (!result) {
    return card(
      series.id,
      note("advice", "This series has ended, so it gets no forecast.", offers),
      fanChart(series),
    );
  }
  if (result.status === "failed") {
    return card(
      series.id,
      refusal(offering({ ...result.error }, ...offers), { form }),
      series.values && fanChart(series),
    );
  }
  const { forecast, warnings } = result;
  const actuals = actualsBeside(series, result);
  const backtestArea = h("div.stack");

  async function judge(signal) {
    const backtest = await backtestOf(series, definition, signal);
    fill(backtestArea, backtest && [h("h3", "Backtest"), backtestDetails(backtest)]);
    return verdict(backtest, series);
  }

  return h(
    "section.card",
    h(
      "div.heading",
      h("h2", series.id),
      result.status === "fallback" && badge("fallback", "simpler model"),
    ),
    loading(judge, { waiting: "Testing it on the past…", form }),
    warnings.map(({ message }) => note("warning", inPlainWords(message))),
    outcomeSentence(forecast, actuals),
    result.crossing && crossingSentence(result.crossing),
    fanChart(series, forecast, {
      origin: result.fitted?.values.length,
      threshold: result.crossing?.threshold,
    }),
    result.aggregate && [
      totalsTable(result, aggregate),
      partialPeriodNote(result, aggregate, form),
    ],
    disclosure("The numbers", forecastTable(forecast, actuals)),
    disclosure(
      "The model and its tests",
      modelDetails(result),
      h(
        "div.columns",
        backtestArea,
        h("div.stack", h("h3", "Residuals"), residualTests(result.diagnostics)),
      ),
    ),
  );
}

/** What has since happened at each step of a forecast, if anything has. */
function actualsBeside({ timestamps, values }, { forecast, fitted }) {
  const first = timestamps ? timestamps.indexOf(forecast.timestamps?.[0]) : fitted?.values.length;
  return first >= 0 ? values.slice(first, first + forecast.point.length) : [];
}

async function backtestOf({ ended, ...series }, { model, horizon }, signal) {
  const json = { series: [series], models: [model], horizon };
  try {
    return (await call("POST", "backtest", { json, signal })).results[0];
  } catch (error) {
    if (error.code === "too_short") return null;
    throw Object.assign(error, { message: `It could not be tested on the past. ${error.message}` });
  }
}

function forecastTable(forecast, actuals) {
  const { timestamps, point, mean, intervals } = forecast;
  const number = numberFor(forecast);
  const titles = intervals.flatMap(({ level }) => [`>Lower ${level}%`, `>Upper ${level}%`]);
  const columns = [point, mean, ...intervals.flatMap(({ lower, upper }) => [lower, upper])];
  if (actuals.length) {
    titles.push(">Actual");
    columns.push(actuals);
  }
  const row = (_, step) => [
    timestamps?.[step] ?? step + 1,
    ...columns.map((column) => number(column[step])),
  ];
  return [
    table(
      [timestamps ? "Time" : "Step", ">Forecast", ">Mean", ...titles],
      point.slice(0, MOST_ROWS).map(row),
    ),
    point.length > MOST_ROWS &&
      muted(`These are the first ${MOST_ROWS} steps. The download has all.`),
  ];
}
