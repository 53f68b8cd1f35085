// The run whose forecasts a page shows, and what went wrong in it or after it.

import { get } from "../api.js";
import { link, note } from "../dom.js";
import { listed, moment } from "../format.js";
import { offering } from "../refusals.js";
import { currentRoute, hashOf } from "../routes.js";
import { inPlainWords } from "../wording.js";
import { isUnfinished } from "./runs.js";

export const settingsLink = (name) => link(`#/models/${name}/settings`, "Change the settings");

/** The run that the address names, or else the one in service. Null if none has succeeded. */
export async function issuedRun(name, runs) {
  const asked = currentRoute().query.run;
  try {
    const { run } = await get(`models/${name}/forecast`, { run: asked, limit: 1 });
    return runs.find(({ number }) => number === run) ?? (await get(`models/${name}/runs/${run}`));
  } catch (error) {
    if (error.code === "run_not_finished" && !asked) return null;
    throw asked ? offering(error, link(`#/models/${name}`, "See the latest forecast")) : error;
  }
}

/** Says so if the latest run gave no forecasts. */
export function setbackNote({ name, dataset }, runs, issued) {
  const last = runs.find((run) => !isUnfinished(run));
  if (!last || last.status === "succeeded" || currentRoute().query.run) return null;
  const what = last.error ? `failed. ${inPlainWords(last.error.message)}` : "was cancelled.";
  const shown = issued
    ? `The forecast shown is the older one of run ${issued.number}, ${moment(issued.finished_at)}.`
    : "There is no forecast yet.";
  return note(
    last.error ? "error" : "warning",
    `Run ${last.number} ${what} ${shown}`,
    last.stage !== "pull" && settingsLink(name),
    link(`#/datasets/${dataset}`, last.stage === "pull" ? "See the source" : "See the dataset"),
  );
}

/** Names the series that failed in a run that succeeded. */
export async function failuresNote(name, { number, counts }) {
  if (!counts.failed) return null;
  const { results } = await get(`models/${name}/forecast`, {
    run: number,
    status: "failed",
    limit: 4,
  });
  const ids = listed(
    results.map(({ id }) => `“${id}”`),
    counts.failed,
  );
  return note(
    "warning",
    `Run ${number} could not forecast ${ids}.`,
    link(hashOf(`models/${name}/attention`, { run: number }), "See why"),
  );
}
