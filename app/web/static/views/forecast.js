// A stored model's forecasts: the latest, or an earlier run's beside what then happened.

import { get } from "../api.js";
import { seriesBrowser, storedIds } from "../browser.js";
import { card, field, h, link, muted, note, select } from "../dom.js";
import { moment } from "../format.js";
import { givenIn, liveForm } from "../forms/fields.js";
import { offering } from "../refusals.js";
import { downloadCard } from "../result/downloads.js";
import { resultView } from "../result/result.js";
import { currentRoute, go, remember } from "../routes.js";
import { inPlainWords } from "../wording.js";
import { isUnfinished } from "./runs.js";

export async function forecastTab(model, { runs }) {
  const { name, dataset } = model;
  const path = `models/${name}/forecast`;
  const { run: asked, ...choice } = currentRoute().query;
  const issued = await issuedRun(name, asked, runs);
  const notice = !asked && setbackNote(name, runs, issued);
  if (!issued) return notice || card(null, muted("The forecasts appear when the first run ends."));

  const earlier = runs.filter(({ status }) => status === "succeeded").map(({ number, finished_at }) => [`${number}`, `Run ${number}, ${moment(finished_at)}`]);
  const controls = liveForm("form.row", () => (remember({ run: givenIn(controls).run }), go()),
    field("As forecast by", select({ name: "run" }, [["", "The latest run"], ...earlier], asked)));

  async function render({ id }, signal) {
    const [series] = (await get(`datasets/${dataset}/series`, { id }, signal)).items;
    const include = series.timestamps ? ["diagnostics"] : ["diagnostics", "fitted"];
    const { results } = await get(path, { id, run: issued.number, include }, signal).catch((error) => {
      throw offering(error, link(`#/datasets/${dataset}`, "See the dataset"));
    });
    const offers = [settingsLink(name), link(`#/datasets/${dataset}?${new URLSearchParams({ id })}`, "See its data")];
    return resultView(series, results[0], { definition: model, offers });
  }

  const request = () => ({ path, query: { run: asked }, failed: issued.counts.failed });
  return [
    notice,
    controls,
    await seriesBrowser({ fetchIds: storedIds(dataset), choice, onChoose: remember, render }),
    downloadCard("Download every series' forecast", `${name}-forecast`, request),
  ];
}

const settingsLink = (name) => link(`#/models/${name}/settings`, "Change the settings");

/** The run that is asked for, or else the one in service. Null if none has succeeded. */
async function issuedRun(name, asked, runs) {
  try {
    const { run } = await get(`models/${name}/forecast`, { run: asked, limit: 1 });
    return runs.find(({ number }) => number === run) ?? (await get(`models/${name}/runs/${run}`));
  } catch (error) {
    if (error.code === "run_not_finished" && !asked) return null;
    throw asked ? offering(error, link(`#/models/${name}`, "See the latest forecast")) : error;
  }
}

/** Says so if the latest run gave no forecasts. */
function setbackNote(name, runs, issued) {
  const last = runs.find((run) => !isUnfinished(run));
  if (!last || last.status === "succeeded") return null;
  const what = last.error ? `failed. ${inPlainWords(last.error.message)}` : "was cancelled.";
  const shown = issued ? `The forecast shown is the older one of run ${issued.number}, ${moment(issued.finished_at)}.` : "There is no forecast yet.";
  return note(last.error ? "error" : "warning", `Run ${last.number} ${what} ${shown}`, settingsLink(name), link(`#/models/${name}/runs`, "See the runs"));
}
