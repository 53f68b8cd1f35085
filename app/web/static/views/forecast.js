// A stored model's forecasts: the latest, or an earlier run's beside what then happened.

import { get } from "../api.js";
import { seriesBrowser, storedIds } from "../browser.js";
import { card, field, h, link, muted, select } from "../dom.js";
import { moment } from "../format.js";
import { givenIn, horizonField, liveForm } from "../forms/fields.js";
import { reportFields, reportOf, reportValues } from "../forms/report.js";
import { rethrowOffering } from "../refusals.js";
import { downloadCard } from "../result/downloads.js";
import { levelView, LONGEST_GROUP_HISTORY, PAGE_SIZE } from "../result/levels.js";
import { currentRoute, go, hashOf, remember } from "../routes.js";
import { failuresNote, issuedRun, setbackNote, settingsLink } from "./issued.js";

export async function forecastTab(model, { runs }) {
  const { name, dataset } = model;
  const { group, id, ...given } = currentRoute().query;
  const issued = await issuedRun(name, runs);
  const setback = setbackNote(model, runs, issued);
  if (!issued) return setback || card(null, muted("The forecasts appear when the first run ends."));

  const [first] = (await get(`datasets/${dataset}/series`, { limit: 1 })).items;
  const succeeded = runs.filter(({ status }) => status === "succeeded");
  const runChoices = succeeded.map(({ number, finished_at }) => [
    `${number}`,
    `Run ${number}, ${moment(finished_at)}`,
  ]);
  const controls = liveForm(
    "form.card",
    update,
    h(
      "div.row.spaced",
      field(
        "As forecast by",
        select({ name: "run", class: "wide" }, [["", "The latest run"], ...runChoices], given.run),
      ),
      horizonField(given.horizon ?? model.horizon),
      reportFields(first.frequency, given),
    ),
  );

  function update() {
    const { run } = givenIn(controls);
    remember({ run, horizon: options().horizon, ...reportValues(controls) });
    if (run === given.run) browser.refresh();
    else go();
  }

  function options() {
    const horizon = Number(givenIn(controls).horizon);
    return {
      run: given.run,
      horizon: horizon === model.horizon ? undefined : horizon,
      ...reportOf(controls),
    };
  }

  const source = storedSource(model, () => ({ ...options(), run: issued.number }));

  function render(choice, choose, signal) {
    downloads.refresh(choice.group);
    const data = hashOf(`datasets/${dataset}`, choice.group ? {} : { id: choice.id });
    const offers = [link(data, "See its data"), settingsLink(name)];
    const context = { definition: model, ...reportOf(controls), form: controls, offers };
    return levelView(source, choice, context, choose, signal).catch(rethrowOffering(...offers));
  }

  const groups = () => model.groups;
  const request = () => ({
    path: `models/${name}/forecast`,
    query: options(),
    failed: issued.counts.failed,
  });
  const downloads = downloadCard("Download the forecasts", `${name}-forecast`, request, {
    controls,
    groups,
  });
  const browser = await seriesBrowser({
    fetchIds: storedIds(dataset),
    groups,
    choice: { group, id },
    onChoose: remember,
    render,
    form: controls,
  });
  return [setback, await failuresNote(name, issued), controls, browser, downloads];
}

/** A stored run's forecasts, as `levelView` asks for them. */
function storedSource({ name, dataset }, options) {
  const read = (query, signal) => get(`models/${name}/forecast`, query, signal);

  /** It is always the latest, so that an earlier run can be seen beside what then happened. */
  async function history({ group, id }, signal) {
    if (!group) return (await get(`datasets/${dataset}/series`, { id }, signal)).items[0];
    const [result] = (await read({ group, id, history: LONGEST_GROUP_HISTORY }, signal)).results;
    return { id: result.id, ...result.history };
  }

  async function one(choice, signal) {
    const series = await history(choice, signal);
    const include = series.timestamps || choice.group ? ["diagnostics"] : ["diagnostics", "fitted"];
    if (series.ended && !currentRoute().query.run) return { series, result: null };
    return {
      series,
      result: (await read({ ...options(), ...choice, include }, signal)).results[0],
    };
  }

  function page({ group, where = {} }, cursor, signal) {
    const conditions = Object.entries(where).map((pair) => pair.join("="));
    return read({ ...options(), group, where: conditions, cursor, limit: PAGE_SIZE }, signal);
  }

  return { one, page };
}
