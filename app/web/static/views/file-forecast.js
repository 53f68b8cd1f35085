// The forecasts of a file that has been read.

import { call } from "../api.js";
import { listedIds, seriesBrowser } from "../browser.js";
import { h } from "../dom.js";
import { definitionFields, definitionOf } from "../forms/definition.js";
import { liveForm } from "../forms/fields.js";
import { downloadCard } from "../result/downloads.js";
import { resultView } from "../result/result.js";
import { saveForm } from "./save.js";

const HORIZONS = [[/^\d*(min|s|h)$/, 48], [/^[DB]$/, 28], [/^W/, 13], [/^B?Q/, 8], [/^B?Y/, 5]];

export const isFlag = ({ values }) => values.every((value) => !value || value === 1);

const median = (numbers) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];

/** What is usual for the frequency, as far as a typical series' history and known regressors reach. */
function defaultHorizon({ reading, series, ids }) {
  const usual = HORIZONS.find(([pattern]) => pattern.test(reading.frequency))?.[1] ?? 12;
  const known = series.flatMap((item) => Object.values(item.future_regressors)).map(({ length }) => length).filter(Boolean);
  return Math.max(1, Math.min(usual, Math.floor(median(ids.map(({ length }) => length)) / 3), median(known) ?? usual));
}

function nameFor(file) {
  const stem = file.name.replace(/\.[^.]*$/, "").normalize("NFD").replace(/\p{M}/gu, "");
  return stem.replace(/[^\w.-]+/g, "-").replace(/^[._-]+|-+$/g, "").slice(0, 100) || "series";
}

/**
 * `upload` is the file with its reading options, and `found` what the service read in it.
 * `chosen` keeps the user's series and definition for the next reading.
 */
export async function fileForecast(upload, found, chosen) {
  found.ids ??= found.series.map(({ id, values }) => ({ id, length: values.length }));
  const name = nameFor(upload.file);
  const seriesById = new Map(found.series.map((series) => [series.id, series]));
  const horizon = (chosen.frequency === found.reading.frequency && chosen.definition?.horizon) || defaultHorizon(found);
  const controls = liveForm("form.card", () => (browser.refresh(), downloads.refresh()),
    definitionFields({ ...chosen.definition, horizon }, { last: h("button.primary", "Forecast") }));

  async function seriesNamed(id, signal) {
    if (!seriesById.has(id)) seriesById.set(id, (await call("POST", "read", { form: upload, query: { id }, signal })).series[0]);
    return seriesById.get(id);
  }

  async function render({ id }, signal) {
    const definition = definitionOf(controls);
    const series = await seriesNamed(id, signal);
    const json = { series: [series], ...definition, include: ["diagnostics"] };
    const { results } = await call("POST", "forecast", { json, signal });
    Object.assign(chosen, { definition, frequency: found.reading.frequency });
    return resultView(series, results[0], { definition, form: controls });
  }

  const first = found.ids.find(({ id }) => id === chosen.id) ?? found.series.find((series) => !isFlag(series));
  const request = () => ({ path: "forecast/file", form: { ...upload, ...definitionOf(controls) } });
  const downloads = downloadCard("Download every series' forecast", `${name}-forecast`, request, controls);
  const browser = await seriesBrowser({
    fetchIds: listedIds(found.ids),
    choice: { id: first?.id },
    onChoose: (choice) => Object.assign(chosen, choice),
    render,
    form: controls,
    waiting: "Forecasting…",
  });
  return [controls, browser, h("div.columns", saveForm(name, upload, controls), downloads)];
}
