// The forecasts of a file that has been read.

import { listedIds, seriesBrowser } from "../browser.js";
import { button, h, muted, reveal } from "../dom.js";
import { defaultModel, definitionFields, definitionOf, isFlag } from "../forms/definition.js";
import { liveForm, nameFrom } from "../forms/fields.js";
import { groupsOf } from "../forms/groups.js";
import { reportFields, reportOf, reportValues } from "../forms/report.js";
import { offering } from "../refusals.js";
import { downloadCard } from "../result/downloads.js";
import { levelView } from "../result/levels.js";
import { fileSource } from "./file-source.js";
import { saveForm } from "./save.js";

const HORIZONS = [
  [/^\d*(min|s|h)$/, 48],
  [/^[DB]$/, 28],
  [/^W/, 13],
  [/^B?Q/, 8],
  [/^B?Y/, 5],
];
const ALONE = "Forecast on its own. A download or a saved model may also learn from the others.";

const median = (numbers) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];

/**
 * What is usual for the frequency, as far as a typical series' history and known regressors reach.
 */
function defaultHorizon({ reading, series, ids }) {
  const usual = HORIZONS.find(([pattern]) => pattern.test(reading.frequency))?.[1] ?? 12;
  const known = series
    .flatMap((item) => Object.values(item.future_regressors))
    .map(({ length }) => length)
    .filter(Boolean);
  return Math.max(
    1,
    Math.min(
      usual,
      Math.floor(median(ids.map(({ length }) => length)) / 3),
      median(known) ?? usual,
    ),
  );
}

/** What the user chose for an earlier reading, as far as it suits this one. */
function startingDefinition(found, { definition, frequency }) {
  const { reading, series } = found;
  const usual = defaultModel(series);
  const fill_future_regressors =
    definition?.model.fill_future_regressors ?? usual.fill_future_regressors;
  const levels = Object.entries(definition?.groups ?? {});
  return {
    horizon:
      definition && frequency === reading.frequency ? definition.horizon : defaultHorizon(found),
    model: { ...usual, ...definition?.model, fill_future_regressors },
    groups: Object.fromEntries(
      levels.filter(([, by]) => by.every((name) => Object.hasOwn(series[0].attributes, name))),
    ),
  };
}

/**
 * `upload` is the file with its reading options, and `found` what the service read in it.
 * `chosen` keeps the user's series and options for the next reading.
 */
export async function fileForecast(upload, found, chosen) {
  const { reading, series, series_count, ids } = found;
  const name = nameFrom(upload.file.name.replace(/\.[^.]*$/, "")) || "series";
  const controls = liveForm(
    "form.card",
    () => browser.refresh(),
    definitionFields(startingDefinition(found, chosen), {
      series,
      seriesCount: series_count,
      last: h("button.primary", "Forecast"),
      report: reportFields(reading.frequency, chosen.report),
    }),
  );
  const options = () => ({ ...definitionOf(controls), ...reportOf(controls) });
  const groups = () => groupsOf(controls);
  const source = fileSource(upload, found, options);
  const saving = saveForm(name, upload, controls);

  /** A stored model has no limit on its series or its time. */
  function offerSaving(error) {
    const isTooLarge = ["limit_exceeded", "time_limit"].includes(error.code);
    throw offering(error, isTooLarge && button("Save it as a model instead", () => reveal(saving)));
  }

  async function render(choice, choose, signal) {
    downloads.refresh(choice.group);
    const definition = definitionOf(controls);
    const context = { definition, ...reportOf(controls), form: controls };
    const view = await levelView(source, choice, context, choose, signal).catch(offerSaving);
    Object.assign(chosen, {
      definition,
      report: reportValues(controls),
      frequency: reading.frequency,
    });
    return [view, !source.isWhole() && muted(ALONE)];
  }

  const request = () => ({ path: "forecast/file", form: { ...upload, ...options() } });
  const downloads = downloadCard("Download the forecasts", `${name}-forecast`, request, {
    controls,
    groups,
    onRefusal: offerSaving,
  });
  const browser = await seriesBrowser({
    fetchIds: listedIds(ids),
    groups,
    choice: ids.some(({ id }) => id === chosen.id) && !chosen.group ? { id: chosen.id } : {},
    usualId: series.find(({ values }) => !isFlag(values))?.id,
    onChoose: (choice) => Object.assign(chosen, choice),
    render,
    form: controls,
    waiting: "Forecasting…",
  });
  return [controls, browser, h("div.columns", saving, downloads)];
}
