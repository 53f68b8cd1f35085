// Adding a later file to a dataset.

import { call } from "../api.js";
import { disclosure, field, h, muted, note } from "../dom.js";
import { counted, number } from "../format.js";
import { numberField } from "../forms/fields.js";
import { readingFields, readingOptionsOf, repairsOf } from "../forms/reading.js";
import { acting } from "../loading.js";

export function observationsForm(name, onAdded) {
  const outcome = h("div.stack");

  async function add({ target }) {
    const dataset = await call("POST", `datasets/${name}/observations/file`, { form: readingOptionsOf(target) });
    const { points_added, points_corrected, series_added, reading } = dataset;
    target.reset();
    onAdded(dataset);
    return [
      note("good", [
        `Added ${counted(points_added, "point")} and corrected ${number(points_corrected)}. `,
        series_added > 0 && `${counted(series_added, "series is", "series are")} new. `,
        points_added + points_corrected > 0 && "Models take them in at their next refresh.",
      ]),
      repairsOf(reading),
    ];
  }

  return h("form.card", { onsubmit: acting(outcome, add) },
    h("h2", "Add observations"),
    muted("A file like the first, with new or corrected points."),
    h("div.row", field("File", h("input", { name: "file", type: "file", required: true })), h("button", "Add")),
    outcome,
    disclosure("How to read it", readingFields(), h("div.row", numberField("offset", null, { min: 0, step: 1 }))),
  );
}
