// One series' forecast, with its model, a verdict on its backtest, and its diagnostics.

import { call, curl, download } from "./api.js";
import { fanChart } from "./chart.js";
import { acting, badge, card, disclosure, errorNote, facts, h, loading, muted, number, percent, table } from "./dom.js";

const MOST_ROWS = 500;

/** `definition` has the `model` and the `horizon` that gave the result. */
export function resultView(series, result, definition) {
  if (result.status === "failed") return card(series.id, errorNote(result.error), fanChart(series));
  const { model, forecast, warnings } = result;
  return [
    h("section.card",
      h("div.heading", h("h2", series.id), h("span.model-name", model.name), result.status !== "ok" && badge(result.status)),
      warnings.map((warning) => h("p.note", warning.message)),
      fanChart(series, forecast, result.fitted?.values.length),
      disclosure("The numbers", forecastTable(forecast)),
      disclosure("The model", modelDetails(result)),
    ),
    h("div.columns",
      card("Backtest", loading((signal) => backtest(series, definition, signal), "Testing it on the past…")),
      card("Diagnostics", diagnostics(result.diagnostics)),
    ),
  ];
}

function forecastTable({ timestamps, point, mean, intervals }) {
  const titles = intervals.flatMap(({ level }) => [`>Lower ${level}%`, `>Upper ${level}%`]);
  const columns = [point, mean, ...intervals.flatMap(({ lower, upper }) => [lower, upper])];
  const row = (_, step) => [timestamps?.[step] ?? step + 1, ...columns.map((column) => number(column[step]))];
  return [
    table([timestamps ? "Time" : "Step", ">Forecast", ">Mean", ...titles], point.slice(0, MOST_ROWS).map(row)),
    point.length > MOST_ROWS && muted(`These are the first ${MOST_ROWS} steps. The download has all.`),
  ];
}

function modelDetails({ model, metrics }) {
  const { members = [], coefficients } = model;
  return [
    facts({
      Type: model.type,
      "Season length": model.season_length?.join(", "),
      Transform: model.transform,
      AICc: metrics.aicc == null ? null : number(metrics.aicc),
      "In-sample MAE": number(metrics.mae),
      "In-sample MASE": number(metrics.mase),
    }),
    members.length > 0 && table(["Member", ">Weight"], members.map((m) => [m.name, percent(m.weight)])),
    coefficients.length > 0 && table(
      ["Coefficient", ">Value", ">Standard error", ">p-value"],
      coefficients.map((c) => [c.name, number(c.value), number(c.std_error), pValue(c.p_value)]),
    ),
  ];
}

const pValue = (p) => (p == null ? "–" : p < 0.001 ? "< 0.001" : p.toFixed(3));
const verdict = (isGood, text) => h("p.verdict", { "data-good": String(isGood) }, text);

async function backtest(series, { model, horizon }, signal) {
  const json = { series: [series], models: model && [model], horizon };
  const [result] = (await call("POST", "backtest", { json, signal })).results;
  const row = ({ name, type, metrics }) => [
    h("span", { title: name }, type), number(metrics?.mae), number(metrics?.mase), percent(metrics?.coverage["80"]),
  ];
  const repeated = result.models.at(-1).folds?.at(-1).model === "Naive" ? "value" : "season";
  const isBetter = result.beats_seasonal_naive;
  return [
    isBetter != null && verdict(isBetter, `${isBetter ? "Better" : "No better"} than repeating the last ${repeated}`),
    h("p", result.summary),
    table(["Model", ">MAE", ">MASE", ">Inside 80%"], result.models.map(row)),
  ];
}

function diagnostics(found) {
  if (!found) return muted("This model has no residuals to test.");
  const tests = {
    "No autocorrelation (Ljung-Box)": found.ljung_box,
    "Normal (Jarque-Bera)": found.jarque_bera,
    "Steady variance": found.heteroskedasticity,
  };
  const titles = { true: "The errors look like noise", false: "The errors hold a pattern", null: "Not tested" };
  return [
    verdict(found.adequate, titles[found.adequate]),
    h("p", found.verdict),
    found.acf.values.length > 1 && correlogram(found.acf),
    table(["Test of the residuals", ">p-value"], Object.entries(tests).map(([name, test]) => [
      h("span", { title: test.conclusion }, name), pValue(test.p_value),
    ])),
  ];
}

function correlogram({ values, band }) {
  const lags = values.slice(1, 61);
  const scale = 50 / Math.max(1.5 * band, ...lags.map(Math.abs));
  const box = (selector, attributes, top, height) => {
    const element = h(selector, attributes);
    Object.assign(element.style, { top: `${50 - scale * top}%`, height: `${scale * height}%` });
    return element;
  };
  const bar = (value, at) => box(
    Math.abs(value) > band ? "i.outside" : "i",
    { title: `Lag ${at + 1}: ${number(value)}` }, Math.max(value, 0), Math.abs(value),
  );
  const caption = `Autocorrelation of the residuals at lags 1 to ${lags.length}`;
  return h("figure",
    h("div.correlogram", { role: "img", "aria-label": caption }, box("span", {}, band, 2 * band), lags.map(bar)),
    h("figcaption", h("span.muted", caption)),
  );
}

/** Downloads of the whole forecast table, and the command that gives the same. */
export function takeAway(name, method, path, form) {
  const outcome = h("div");
  const command = curl(path, { query: { format: "csv" }, form });
  const button = ([format, text]) => h("button", {
    type: "button",
    onclick: acting(outcome, () => download(`${name}-forecast.${format}`, method, path, { query: { format }, form })),
  }, text);
  const copy = acting(outcome, () => navigator.clipboard.writeText(command).then(() => muted("Copied.")));
  return card("Download every series' forecast",
    h("div.row",
      Object.entries({ csv: "CSV", xlsx: "Excel", parquet: "Parquet" }).map(button),
      navigator.clipboard && h("button.quiet", { type: "button", onclick: copy }, "Copy the command"),
    ),
    h("pre", { tabindex: 0 }, h("code", command)),
    outcome,
  );
}
