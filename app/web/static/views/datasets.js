// The list of datasets, and one dataset.

import { call, find, get } from "../api.js";
import { fanChart } from "../chart.js";
import { acting, card, counted, facts, field, go, h, heading, load, moment, muted, number, paged, table } from "../dom.js";
import { definitionOf, deleteButton, modelFields, nameInput, seriesBrowser } from "../forms.js";
import { repairsOf } from "../reading.js";

export async function datasetsView() {
  const row = ({ name, series_count, updated_at }) => [
    h("a", { href: `#/datasets/${name}` }, name), number(series_count), moment(updated_at),
  ];
  return [heading("Datasets"), card(null, paged(
    (cursor, signal) => get("datasets", { cursor, limit: 50 }, signal),
    ({ items }) => (items.length
      ? table(["Name", ">Series", "Updated"], items.map(row))
      : muted("There are none yet. ", h("a", { href: "#/" }, "Forecast a file"), " and save it.")),
  ))];
}

export async function datasetView(name, query) {
  const [outcome, contents] = [h("div"), h("div.stack")];
  const show = ({ series_count, created_at, updated_at }) => load(contents, async () => [
    facts({ Series: number(series_count), Created: moment(created_at), Updated: moment(updated_at) }),
    await seriesBrowser(name, query.get("id"), (series) => card(series.id, fanChart(series))),
  ]);
  show(await get(`datasets/${name}`));
  return [
    heading(name, deleteButton("dataset", name, "This cannot be undone.", outcome)),
    outcome,
    contents,
    h("div.columns", observationsForm(name, show), modelForm(name)),
  ];
}

function observationsForm(name, onAdded) {
  const outcome = h("div.stack");

  async function add({ target }) {
    const form = { file: target.elements.file.files[0] };
    const dataset = await call("POST", `datasets/${name}/observations/file`, { form });
    const { points_added, points_corrected, series_added, reading } = dataset;
    target.reset();
    onAdded(dataset);
    return [
      h("p.note.good", { role: "status" },
        `Added ${counted(points_added, "point")} and corrected ${number(points_corrected)}. `,
        series_added > 0 && `${counted(series_added, "series is", "series are")} new. `,
        points_added + points_corrected > 0 && "Models take them in at their next refresh.",
      ),
      repairsOf(reading),
    ];
  }

  return h("form.card", { onsubmit: acting(outcome, add) },
    h("h2", "Add observations"),
    muted("A file like the first, with new or corrected points."),
    h("div.row", field("File", h("input", { name: "file", type: "file", required: true })), h("button", "Add")),
    outcome,
  );
}

function modelForm(dataset) {
  const outcome = h("div");

  async function fit({ target }) {
    const name = new FormData(target).get("name");
    if (await find(`models/${name}`)) throw new Error(`The name “${name}” is in use. Choose another.`);
    await call("PUT", `models/${name}`, { json: { dataset, ...definitionOf(target) }, query: { wait: 1 } });
    go(`#/models/${name}`);
  }

  return h("form.card", { onsubmit: acting(outcome, fit) },
    h("h2", "Fit a model to it"),
    modelFields(12, field("Name", nameInput(dataset)), h("button", "Fit")),
    outcome,
  );
}
