// One dataset: its series, and what can be done with it.

import { call, get } from "../api.js";
import { seriesBrowser, storedIds } from "../browser.js";
import { facts, h, heading, link } from "../dom.js";
import { moment, number } from "../format.js";
import { defaultModel, definitionFields, definitionOf } from "../forms/definition.js";
import { deleteButton, freeName, nameField } from "../forms/fields.js";
import { acting, load, loading } from "../loading.js";
import { downloadCard } from "../result/downloads.js";
import { currentRoute, go, remember } from "../routes.js";
import { observationsForm } from "./observations.js";
import { seriesCard } from "./series.js";
import { sourceCard } from "./source.js";

/** Enough of a dataset to tell which of a model's fields are of use. */
export async function datasetSample(name) {
  const [{ series_count }, { items }] = await Promise.all([
    get(`datasets/${name}`),
    get(`datasets/${name}/series`, { limit: 20 }),
  ]);
  return { series: items, seriesCount: series_count };
}

export async function datasetView(name) {
  const [outcome, contents] = [h("div"), h("div.stack")];
  const render = ({ id }, _, signal) => seriesCard(name, id, signal);
  const show = ({ series_count, created_at, updated_at }) =>
    load(contents, async () => [
      facts({
        Series: number(series_count),
        Created: moment(created_at),
        Updated: moment(updated_at),
      }),
      await seriesBrowser({
        fetchIds: storedIds(name),
        choice: currentRoute().query,
        onChoose: remember,
        render,
      }),
    ]);
  show(await get(`datasets/${name}`));
  return [
    heading(
      name,
      deleteButton(
        "dataset",
        name,
        "This cannot be undone.",
        outcome,
        link("#/models", "See the models"),
      ),
    ),
    outcome,
    contents,
    loading(() => sourceCard(name)),
    observationsForm(name, show),
    loading(() => modelForm(name)),
    downloadCard("Download the data", name, () => ({ path: `datasets/${name}/series` })),
  ];
}

async function modelForm(dataset) {
  const [outcome, sample] = [h("div"), await datasetSample(dataset)];

  async function fit({ target }) {
    const name = await freeName(target, "models");
    await call("PUT", `models/${name}`, {
      json: { dataset, ...definitionOf(target) },
      query: { wait: 1 },
    });
    go(`#/models/${name}`);
  }

  return h(
    "form.card",
    { onsubmit: acting(outcome, fit) },
    h("h2", "Fit a model to it"),
    definitionFields(
      { horizon: 12, model: defaultModel(sample.series) },
      { ...sample, first: nameField(dataset), last: h("button", "Fit") },
    ),
    outcome,
  );
}
