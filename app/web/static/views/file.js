// The first page: from a file to a forecast, and on to a stored model.

import { call, find } from "../api.js";
import { acting, card, errorNote, field, fill, go, h, load, muted, select } from "../dom.js";
import { CRONS, definitionOf, localZone, modelFields, nameInput } from "../forms.js";
import { correctionForm, readingSummary } from "../reading.js";
import { resultView, takeAway } from "../result.js";

const MOST_SERIES = 100;
const HORIZONS = [[/^\d*(min|s|h)$/, 48], [/^[DB]$/, 28], [/^W/, 13], [/^B?Q/, 8], [/^B?Y/, 5]];

const work = h("div.stack");
const choices = new Map(); // Kept when the same file is read again.
const input = h("input.unseen", { type: "file", onchange: () => input.files[0] && open(input.files[0]) });
const prompt = h("span", h("strong", "Drop a file here, or choose one"), h("span.muted", "CSV, Excel, Parquet or JSON"));
const zone = h("label.drop", input, prompt);
const page = h("div.stack.start",
  h("div.welcome", h("h1", "Forecast a file"), muted("Nothing is stored unless you save it.")), zone, work);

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

function open(file) {
  page.classList.remove("start");
  fill(prompt, h("strong", file.name), h("span.muted", "Drop or choose another"));
  input.value = ""; // So that the same file can be chosen again once it is mended.
  choices.clear();
  read(file, {});
}

function read(file, options) {
  load(fill(work), async (signal) => {
    const form = { file, ...options };
    const again = (corrected) => read(file, corrected);
    try {
      const found = await call("POST", "read", { form, query: { limit: MOST_SERIES }, signal });
      return [
        card(null, readingSummary(found.reading, found.series_count), correctionForm(found.reading, options, again)),
        forecastView(form, found),
      ];
    } catch (error) {
      return card("The file could not be read", errorNote(error), correctionForm(null, options, again));
    }
  }, "Reading the file…");
}

function forecastView(form, { reading, series, series_count }) {
  const usual = HORIZONS.find(([pattern]) => pattern.test(reading.frequency))?.[1] ?? 12;
  const horizon = Math.max(1, Math.min(usual, Math.floor(series[0].values.length / 3), ...knownFuture(series[0])));
  const picker = select({}, series.map(({ id }, at) => [at, id]));
  const label = series_count > series.length ? `Series (the first ${series.length})` : "Series";
  const controls = h("form.card", { onchange, onsubmit: (event) => (event.preventDefault(), update()) },
    modelFields(horizon, series.length > 1 && field(label, picker), h("button.primary", "Forecast")));
  for (const [name, value] of choices) controls.elements[name].value = value;
  const state = () => JSON.stringify([picker.value, ...new FormData(controls)]);
  let shown;

  const [result, downloads] = [h("div.stack"), h("div")];
  const name = nameFor(form.file);

  function onchange({ target }) {
    if (target.name) choices.set(target.name, target.value);
    if (state() !== shown) update();
  }

  function update() {
    if (!controls.checkValidity()) return;
    shown = state();
    load(result, async (signal) => {
      const [definition, chosen] = [definitionOf(controls), series[picker.value]];
      const fields = { ...form, horizon: definition.horizon, model: JSON.stringify(definition.model) };
      fill(downloads, takeAway(name, "POST", "forecast/file", fields));
      const json = { series: [chosen], ...definition, include: ["diagnostics"] };
      return resultView(chosen, (await call("POST", "forecast", { json, signal })).results[0], definition);
    }, "Fitting…");
  }

  update();
  return [controls, result, h("div.columns", saveForm(name, form, controls), downloads)];
}

function nameFor(file) {
  const stem = file.name.replace(/\.[^.]*$/, "");
  return stem.replace(/[^\w.-]+/g, "-").replace(/^[._-]+|-+$/g, "").slice(0, 100) || "series";
}

/** A forecast can reach only as far as the regressors are known. */
function knownFuture(series) {
  return Object.values(series.future_regressors).map(({ length }) => length).filter(Boolean);
}

function saveForm(suggestion, form, controls) {
  const outcome = h("div");

  async function save({ target }) {
    const { name, cron } = Object.fromEntries(new FormData(target));
    const definition = definitionOf(controls);
    const taken = new Error(`The name “${name}” is in use. Choose another.`);
    if (await find(`models/${name}`)) throw taken;
    await call("PUT", `datasets/${name}/file`, { form }).catch((error) => {
      throw error.code === "dataset_exists" ? taken : error;
    });
    await call("PUT", `models/${name}`, { json: { dataset: name, ...definition }, query: { wait: 1 } });
    if (cron) await call("PUT", `models/${name}/schedule`, { json: { cron, timezone: localZone() } });
    go(`#/models/${name}`);
  }

  return h("form.card", { onsubmit: acting(outcome, save, "Saving…") },
    h("h2", "Keep it up to date"),
    muted("Stores the data and a model of every series. Each refresh takes in the observations added since."),
    h("div.row",
      field("Name", nameInput(suggestion)),
      field("Refresh", select({ name: "cron" }, { "": "Only when asked", ...CRONS })),
      h("button.primary", "Save as a model"),
    ),
    outcome,
  );
}
