// Changing what a stored model is.

import { call } from "../api.js";
import { h, muted } from "../dom.js";
import { definitionFields, definitionOf } from "../forms/definition.js";
import { acting } from "../loading.js";
import { go } from "../routes.js";
import { datasetSample } from "./dataset.js";

export async function settingsTab(model) {
  const { name, dataset, levels, keep_runs } = model;
  const outcome = h("div");

  async function save({ target }) {
    await call("PUT", `models/${name}`, {
      json: { dataset, levels, keep_runs, ...definitionOf(target) },
      query: { wait: 1 },
    });
    go(`#/models/${name}`);
  }

  return h(
    "form.card",
    { onsubmit: acting(outcome, save) },
    definitionFields(model, {
      ...(await datasetSample(dataset)),
      last: h("button.primary", "Save the settings"),
    }),
    muted("A change starts a run. Earlier runs are kept."),
    outcome,
  );
}
