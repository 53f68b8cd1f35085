// Adding a later file to a dataset, after seeing what it would change.

import { call } from "../api.js";
import { button, disclosure, field, fill, h, muted, note } from "../dom.js";
import { counted, number } from "../format.js";
import { allowGapField, givenIn, numberField } from "../forms/fields.js";
import { readingFields, readingOptionsOf, repairsOf } from "../forms/reading.js";
import { acting, load } from "../loading.js";
import { rethrowOffering } from "../refusals.js";
import { inPlainWords } from "../wording.js";

export function observationsForm(name, onAdded) {
  const outcome = h("div.stack");
  // Emptied first, so that the same file can be chosen again once it is mended.
  const onclick = () => {
    chooser.value = "";
    fill(outcome);
  };
  const chooser = h("input", { name: "file", type: "file", required: true, onclick });

  function send(dry_run, signal) {
    const { file, offset, allow_gap } = givenIn(form);
    const request = {
      form: { file, offset, ...readingOptionsOf(form) },
      query: { dry_run, allow_gap },
      signal,
    };
    const another = button("Choose another file", () => chooser.click(), "quiet");
    return call("POST", `datasets/${name}/observations/file`, request).catch(
      rethrowOffering(another),
    );
  }

  async function preview(signal) {
    const { points_added, points_corrected, series_added, warnings, reading } = await send(
      true,
      signal,
    );
    if (points_added + points_corrected === 0) {
      return note("advice", "It adds no point and corrects none.", addButton("Store it anyway"));
    }
    const newSeries =
      series_added > 0 && ` ${counted(series_added, "series is", "series are")} new.`;
    return [
      note(
        "advice",
        [
          `It would add ${counted(points_added, "point")} and correct ${number(points_corrected)}.`,
          newSeries,
        ],
        addButton("Add them"),
      ),
      warnings.map(({ message }) => note("warning", inPlainWords(message))),
      repairsOf(reading),
    ];
  }

  const addButton = (text) => button(text, acting(outcome, add), "primary");

  async function add() {
    const dataset = await send(false);
    form.reset();
    onAdded(dataset);
    const counts = `Added ${counted(dataset.points_added, "point")} and corrected ${number(dataset.points_corrected)}.`;
    return note("good", `${counts} Models take them in at their next refresh.`);
  }

  // Any change asks again, so that what is added is what was shown.
  function update(event) {
    event.preventDefault();
    if (form.checkValidity()) load(fill(outcome), preview, { waiting: "Reading the file…", form });
  }

  const form = h(
    "form.card",
    { onchange: update, onsubmit: update },
    h("h2", "Add observations"),
    muted(
      "A file like the first, with new or corrected points. You see what it changes before it is stored.",
    ),
    h("div.row", field("File", chooser)),
    outcome,
    disclosure(
      "How to read it",
      readingFields(),
      h("div.row", numberField("offset", null, { min: 0, step: 1 }), allowGapField()),
    ),
  );
  return form;
}
