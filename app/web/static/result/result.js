// One forecast: a verdict and a chart, with the numbers and the tests folded away.

import { call } from "../api.js";
import { badge, card, disclosure, fill, h, muted, note, table } from "../dom.js";
import { numberFor } from "../format.js";
import { loading } from "../loading.js";
import { offering, refusal } from "../refusals.js";
import { inPlainWords } from "../wording.js";
import { fanChart } from "./chart.js";
import { backtestDetails, modelDetails, residualTests } from "./details.js";
import { verdict } from "./verdict.js";

const MOST_ROWS = 500;

/**
 * `definition` has the `model` and the `horizon` that gave the result. If it failed, the user is
 * sent to `form`, which holds them, or is given `offers`.
 */
export function resultView(series, result, { definition, form, offers = [] }) {
  if (result.status === "failed") {
    return card(series.id, refusal(offering({ ...result.error }, ...offers), { form }), fanChart(series));
  }
  const { forecast, warnings } = result;
  const backtestArea = h("div.stack");

  async function judge(signal) {
    const backtest = await backtestOf(series, definition, signal);
    fill(backtestArea, backtest && [h("h3", "Backtest"), backtestDetails(backtest)]);
    return verdict(backtest, series);
  }

  return h("section.card",
    h("div.heading", h("h2", series.id), result.status === "fallback" && badge("fallback", "simpler model")),
    loading(judge, { waiting: "Testing it on the past…", form }),
    warnings.map(({ message }) => note("warning", inPlainWords(message))),
    fanChart(series, forecast, result.fitted?.values.length),
    disclosure("The numbers", forecastTable(forecast)),
    disclosure("The model and its tests",
      modelDetails(result),
      h("div.columns", backtestArea, h("div.stack", h("h3", "Residuals"), residualTests(result.diagnostics))),
    ),
  );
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

function forecastTable(forecast) {
  const { timestamps, point, mean, intervals } = forecast;
  const number = numberFor(forecast);
  const titles = intervals.flatMap(({ level }) => [`>Lower ${level}%`, `>Upper ${level}%`]);
  const columns = [point, mean, ...intervals.flatMap(({ lower, upper }) => [lower, upper])];
  const row = (_, step) => [timestamps?.[step] ?? step + 1, ...columns.map((column) => number(column[step]))];
  return [
    table([timestamps ? "Time" : "Step", ">Forecast", ">Mean", ...titles], point.slice(0, MOST_ROWS).map(row)),
    point.length > MOST_ROWS && muted(`These are the first ${MOST_ROWS} steps. The download has all.`),
  ];
}
