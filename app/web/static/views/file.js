// The first page: choosing a file, and settling how it is read.

import { call } from "../api.js";
import { button, card, disclosure, fill, h, muted, note, table } from "../dom.js";
import { listed } from "../format.js";
import { isFlag } from "../forms/definition.js";
import {
  forOtherSheet,
  readingFields,
  readingOptionsOf,
  readingSummary,
} from "../forms/reading.js";
import { load } from "../loading.js";
import { offering } from "../refusals.js";
import { saveFile } from "../result/downloads.js";
import { sampleFile } from "../sample.js";
import { fileForecast } from "./file-forecast.js";

const PREVIEW_ROWS = 6;

const work = h("div.stack");
const input = h("input.unseen", {
  type: "file",
  onchange: () => input.files[0] && open(input.files[0]),
});
const prompt = h(
  "span",
  h("strong", "Drop a file here, or choose one"),
  h("span.muted", "CSV, Excel, Parquet or JSON"),
);
const zone = h("label.drop", input, prompt);
const page = h(
  "div.stack.start",
  h("div.welcome", h("h1", "Forecast a file"), muted("Nothing is stored unless you save it.")),
  zone,
  h("div.welcome", button("Try a sample file", openSample, "quiet")),
  work,
);

// Kept between visits, so that looking at another page loses nothing.
export const fileView = async () => page;

for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!page.isConnected || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.toggle("over", type === "dragover");
    if (type === "drop") open(event.dataTransfer.files[0]);
  });
}

function openSample() {
  const file = sampleFile();
  open(file, { value_columns: ["units"], regressor_columns: ["promotion"] });
  prompt.append(button("Save this made-up file", () => saveFile(file.name, file), "quiet"));
}

function open(file, firstOptions = {}) {
  page.classList.remove("start");
  fill(prompt, h("strong", file.name), h("span.muted", "Drop or choose another"));
  input.value = ""; // So that the same file can be chosen again once it is mended.
  const [outcome, summary, forecast] = [h("div"), h("div.stack"), h("div.stack")];
  const form = h("form.stack", { onsubmit });
  const correction = Object.assign(disclosure("Correct how it was read", form), { hidden: true });
  const chosen = {}; // What the user has chosen on the forecast, which outlasts another reading.
  let applied = firstOptions;

  function showFields(reading) {
    fill(form, readingFields(applied, reading), h("div.row", h("button.primary", "Read it again")));
  }

  function onsubmit(event) {
    event.preventDefault();
    const options = readingOptionsOf(form);
    read(options.sheet === applied.sheet ? options : forOtherSheet(options));
  }

  function read(options) {
    fill(forecast);
    load(
      fill(outcome),
      async (signal) => {
        const upload = { file, ...options };
        try {
          const found = await call("POST", "read", { form: upload, signal });
          applied = options;
          showFields(found.reading);
          correction.open = false;
          fill(
            summary,
            readingSummary(found.reading, found.series_count),
            rolesAdvice(found, options, read),
          );
          fill(forecast, await fileForecast(upload, found, chosen));
        } catch (error) {
          const preview = await firstRows(upload, signal);
          if (!signal.aborted) fill(summary, preview);
          throw offering(
            error,
            button("Choose another file", () => input.click(), "quiet"),
          );
        } finally {
          correction.hidden = false;
        }
      },
      { waiting: "Reading the file…", form },
    );
  }

  showFields(null);
  fill(work, card(null, outcome, summary, correction), forecast);
  read(firstOptions);
}

/**
 * The top of the file's table, if it has one, so that its columns and dates can be seen beside a
 * refusal.
 */
async function firstRows(upload, signal) {
  const preview = await call("POST", "preview", { form: upload, signal }).catch(() => null);
  const rows = preview?.rows
    .slice(0, PREVIEW_ROWS)
    .map(({ row, cells }) => [h("span.muted", row), ...cells]);
  // The space keeps a name that starts with ">" from being taken for a column of numbers.
  return preview && table(["Row", ...preview.columns.map((name) => ` ${name}`)], rows);
}

/**
 * Every column of numbers is read as a series, but a promotion or a price usually explains another.
 */
function rolesAdvice({ reading, series }, options, read) {
  const columns = reading.value_columns;
  if (options.value_columns || columns.length < 2) return null;
  const isFlagColumn = (column) => {
    const own = series.filter(({ id }) => id === column || id.endsWith(`/${column}`));
    return own.length > 0 && own.every(({ values }) => isFlag(values));
  };
  const amounts = columns.filter((column) => !isFlagColumn(column));
  const targets =
    reading.layout === "long" ? amounts.slice(0, 4).map((column) => [column]) : [amounts];
  const offers = targets
    .filter(({ length }) => length > 0 && length < columns.length)
    .map((value_columns) => {
      const others = columns.filter((column) => !value_columns.includes(column));
      const regressor_columns = [...reading.regressor_columns, ...others];
      return button(`Forecast ${listed(value_columns)} using ${listed(others)}`, () =>
        read({ ...options, value_columns, regressor_columns }),
      );
    });
  return (
    offers.length > 0 &&
    note(
      "advice",
      "Each column of numbers is forecast on its own. Does one help to explain another?",
      offers,
    )
  );
}
