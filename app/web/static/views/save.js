// Saving a file as a dataset with a model and a schedule: all of them, or none.

import { call, send } from "../api.js";
import { field, h, muted, select } from "../dom.js";
import { definitionOf } from "../forms/definition.js";
import { freeName, givenIn, nameField, nameInUse } from "../forms/fields.js";
import { reportValues } from "../forms/report.js";
import { acting } from "../loading.js";
import { go, hashOf } from "../routes.js";
import { CRONS, localZone } from "./schedule.js";

// The paths that an unfinished save has made. If they cannot be deleted at once, the next save does
// so.
let leftovers = [];

async function undo() {
  for (; leftovers.length; leftovers.pop()) {
    await call("DELETE", leftovers.at(-1)).catch(
      (error) => error.code === "not_found" || Promise.reject(error),
    );
  }
}

/** `controls` is the form that defines the model. */
export function saveForm(suggestion, upload, controls) {
  const outcome = h("div");

  async function store(form) {
    const [definition, { cron }] = [definitionOf(controls), givenIn(form)];
    const name = await freeName(form, "models");
    const reply = await send("PUT", `datasets/${name}/file`, { form: upload }).catch((error) => {
      throw error.code === "dataset_exists" ? nameInUse(form) : error;
    });
    if (reply.status === 201) leftovers.push(`datasets/${name}`);
    leftovers.push(`models/${name}`);
    await call("PUT", `models/${name}`, {
      json: { dataset: name, ...definition },
      query: { wait: 1 },
    });
    if (cron) {
      await call("PUT", `models/${name}/schedule`, { json: { cron, timezone: localZone() } });
    }
    leftovers = [];
    go(hashOf(`models/${name}`, reportValues(controls)));
  }

  async function save({ target }) {
    if (!controls.reportValidity()) return;
    await undo();
    await store(target).catch(async (error) => {
      await Promise.allSettled([undo()]);
      throw error;
    });
  }

  return h(
    "form.card",
    { onsubmit: acting(outcome, save, "Saving…") },
    h("h2", "Keep it up to date"),
    muted(
      "Stores the data and a model of every series. Each refresh takes in the observations added since.",
    ),
    h(
      "div.row",
      nameField(suggestion),
      field("Refresh", select({ name: "cron" }, { "": "Only when asked", ...CRONS })),
      h("button.primary", "Save as a model"),
    ),
    outcome,
  );
}
