// One dataset: its series, and what can be done with it.

import { call, get } from "../api.js";
import { seriesBrowser, storedIds } from "../browser.js";
import { card, facts, h, heading, link } from "../dom.js";
import { moment, number } from "../format.js";
import { definitionFields, definitionOf } from "../forms/definition.js";
import { deleteButton, freeName, nameField } from "../forms/fields.js";
import { acting, load } from "../loading.js";
import { fanChart } from "../result/chart.js";
import { currentRoute, go, remember } from "../routes.js";
import { observationsForm } from "./observations.js";

export async function datasetView(name) {
  const [outcome, contents] = [h("div"), h("div.stack")];

  async function render({ id }, signal) {
    const [series] = (await get(`datasets/${name}/series`, { id }, signal)).items;
    return card(series.id, fanChart(series));
  }

  const show = ({ series_count, created_at, updated_at }) => load(contents, async () => [
    facts({ Series: number(series_count), Created: moment(created_at), Updated: moment(updated_at) }),
    await seriesBrowser({ fetchIds: storedIds(name), choice: currentRoute().query, onChoose: remember, render }),
  ]);
  show(await get(`datasets/${name}`));
  return [
    heading(name, deleteButton("dataset", name, "This cannot be undone.", outcome, link("#/models", "See the models"))),
    outcome,
    contents,
    observationsForm(name, show),
    modelForm(name),
  ];
}

function modelForm(dataset) {
  const outcome = h("div");

  async function fit({ target }) {
    const name = await freeName(target, "models");
    await call("PUT", `models/${name}`, { json: { dataset, ...definitionOf(target) }, query: { wait: 1 } });
    go(`#/models/${name}`);
  }

  return h("form.card", { onsubmit: acting(outcome, fit) },
    h("h2", "Fit a model to it"),
    definitionFields({ horizon: 12 }, { first: nameField(dataset), last: h("button", "Fit") }),
    outcome,
  );
}
