// For those who want to check: the model, its backtest and the tests of its residuals.

import { facts, h, muted, table } from "../dom.js";
import { number, percent } from "../format.js";

const pValue = (p) => (p == null ? "–" : p < 0.001 ? "< 0.001" : p.toFixed(3));

export function modelDetails({ model, metrics }) {
  const { members = [], coefficients } = model;
  return [
    facts({
      Model: model.name,
      "Season length": model.season_length?.join(", "),
      Transform: model.transform,
      AICc: metrics.aicc == null ? null : number(metrics.aicc),
      "In-sample MAE": number(metrics.mae),
      "In-sample MASE": number(metrics.mase),
    }),
    members.length > 0 &&
      table(
        ["Member", ">Weight"],
        members.map((m) => [m.name, percent(m.weight)]),
      ),
    coefficients.length > 0 &&
      table(
        ["Coefficient", ">Value", ">Standard error", ">p-value"],
        coefficients.map((c) => [c.name, number(c.value), number(c.std_error), pValue(c.p_value)]),
      ),
  ];
}

export function backtestDetails({ summary, models }) {
  const row = ({ name, type, metrics }) => [
    h("span", { title: name }, type),
    number(metrics?.mae),
    number(metrics?.mase),
    percent(metrics?.coverage["80"]),
  ];
  return [h("p", summary), table(["Model", ">MAE", ">MASE", ">Inside 80%"], models.map(row))];
}

export function residualTests(found) {
  if (!found) return muted("This model has no residuals to test.");
  const tests = {
    "No autocorrelation (Ljung-Box)": found.ljung_box,
    "Normal (Jarque-Bera)": found.jarque_bera,
    "Steady variance": found.heteroskedasticity,
  };
  return [
    h("p", found.verdict),
    found.acf.values.length > 1 && correlogram(found.acf),
    table(
      ["Test of the residuals", ">p-value"],
      Object.entries(tests).map(([name, test]) => [
        h("span", { title: test.conclusion }, name),
        pValue(test.p_value),
      ]),
    ),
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
  const bar = (value, at) =>
    box(
      Math.abs(value) > band ? "i.outside" : "i",
      { title: `Lag ${at + 1}: ${number(value)}` },
      Math.max(value, 0),
      Math.abs(value),
    );
  const caption = `Autocorrelation of the residuals at lags 1 to ${lags.length}`;
  return h(
    "figure",
    h(
      "div.correlogram",
      { role: "img", "aria-label": caption },
      box("span", {}, band, 2 * band),
      lags.map(bar),
    ),
    h("figcaption", h("span.muted", caption)),
  );
}
