// Where a model's forecasts go: a table in a database that the operator has named.

import { call, find, get } from "../api.js";
import { button, card, h, link, muted, note, reveal } from "../dom.js";
import { counted } from "../format.js";
import { choiceField, givenIn, textField } from "../forms/fields.js";
import { acting } from "../loading.js";
import { go } from "../routes.js";
import { inPlainWords } from "../wording.js";

const KEEPS = { all: "Every run", latest: "Only the latest run" };

/** How the latest run that had a destination was written to it. */
function publicationNote(runs, ...offers) {
  const { number, publication } = runs.find((run) => run.publication) ?? {};
  if (publication?.error) {
    return note(
      "error",
      `Run ${number} was not written. ${inPlainWords(publication.error.message)}`,
      offers,
    );
  }
  return (
    publication?.status === "succeeded" &&
    note("good", `Run ${number} wrote ${counted(publication.rows, "row")}.`)
  );
}

export async function destinationTab({ name }, { runs }) {
  const path = `models/${name}/destination`;
  const [{ destinations }, destination] = await Promise.all([get("connections"), find(path)]);
  if (!destinations.length && !destination) {
    return card(
      null,
      muted(
        "Each run can be written to a table in your database, once whoever runs this service names that database in ",
        h("code", "FORECASTD_DESTINATIONS__<NAME>"),
        ".",
      ),
      link(`#/models/${name}`, "Download the forecasts instead"),
    );
  }
  const outcome = h("div");
  const tableField = textField("table", destination?.table ?? "forecasts", { required: true });
  const change = (method, json) => call(method, path, { json }).then(() => go());
  return h(
    "form.card",
    { onsubmit: acting(outcome, ({ target }) => change("PUT", givenIn(target))) },
    muted(
      destination
        ? "Each run that succeeds is written to this table."
        : "Write each later run to a table, which is created if it is missing.",
    ),
    publicationNote(
      runs,
      button("Change the table", () => reveal(tableField.control)),
    ),
    h(
      "div.row",
      choiceField(
        "connection",
        destinations.map((item) => [item.name, item.name]),
        destination?.connection,
      ),
      tableField,
      choiceField("keep", KEEPS, destination?.keep),
      h("button.primary", "Save the destination"),
      destination &&
        button(
          "Remove it",
          acting(outcome, () => change("DELETE")),
          "danger",
        ),
    ),
    outcome,
  );
}
