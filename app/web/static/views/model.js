// One model: its state, which follows its runs, above a tab.

import { call, find, get } from "../api.js";
import { MODEL_TYPES } from "../choices.js";
import { button, facts, fill, h, heading, link } from "../dom.js";
import { moment, number } from "../format.js";
import { deleteButton } from "../forms/fields.js";
import { acting, load, watch } from "../loading.js";
import { accuracyTab } from "./accuracy.js";
import { attentionTab } from "./attention.js";
import { destinationTab } from "./destination.js";
import { forecastTab } from "./forecast.js";
import { isUnfinished, runStatus, runsTab } from "./runs.js";
import { CRONS, scheduleTab } from "./schedule.js";
import { settingsTab } from "./settings.js";

const latestFinished = ({ runs }) => runs.find((run) => !isUnfinished(run))?.number;
const allRuns = ({ runs }) => JSON.stringify(runs.map((run) => [run.number, run.status]));
const publications = ({ runs }) =>
  runs.filter(({ publication }) => publication?.rows || publication?.error).at(0)?.number;

/** Each tab's title, its view, and the part of the state whose change draws it again. */
const TABS = {
  forecast: ["Forecast", forecastTab, latestFinished],
  attention: ["Attention", attentionTab, latestFinished],
  accuracy: ["Accuracy", accuracyTab, latestFinished],
  runs: ["Runs", runsTab, allRuns],
  schedule: ["Schedule", scheduleTab],
  destination: ["Destination", destinationTab, publications],
  settings: ["Settings", settingsTab],
};

export async function modelView(name, tab) {
  tab = Object.hasOwn(TABS, tab) ? tab : "forecast";
  const [, view, shownPart = () => null] = TABS[tab];
  const fetchRuns = async () => (await get(`models/${name}/runs`, { limit: 20 })).items;
  const fetchSchedule = () => find(`models/${name}/schedule`);
  const [model, runs, schedule] = await Promise.all([
    get(`models/${name}`),
    fetchRuns(),
    fetchSchedule(),
  ]);
  const [outcome, summary, body] = [h("div"), h("div"), h("div.stack")];

  const refreshButton = button(
    "Refresh now",
    acting(outcome, async () => {
      await call("POST", `models/${name}/runs`, { query: { wait: 0 } });
      await look();
    }),
  );

  function show(state, before) {
    refreshButton.disabled = state.runs.some(({ status }) => status === "queued");
    fill(summary, summaryOf(model, state));
    if (!before || shownPart(state) !== shownPart(before)) {
      load(body, async () => view(model, state));
    }
  }

  const look = watch(
    summary,
    { runs, schedule },
    {
      fetchState: async () => ({
        runs: await fetchRuns(),
        schedule: schedule && (await fetchSchedule()),
      }),
      isBusy: (state) =>
        state.runs.some((run) => isUnfinished(run) || isUnfinished(run.publication ?? {})),
      onChange: show,
    },
  );
  show({ runs, schedule });
  const tabLink = ([key, [title]]) =>
    h("a", { href: `#/models/${name}/${key}`, "aria-current": key === tab && "page" }, title);
  return [
    heading(
      name,
      refreshButton,
      deleteButton("model", name, "Its runs and forecasts go with it.", outcome),
    ),
    outcome,
    summary,
    h("nav.tabs", { "aria-label": "This model" }, Object.entries(TABS).map(tabLink)),
    body,
  ];
}

function summaryOf(model, { runs, schedule }) {
  const unfinished = runs.filter(isUnfinished).toReversed();
  const shown = unfinished.length ? unfinished.slice(0, 2) : runs.slice(0, 1);
  return facts({
    Dataset: link(`#/datasets/${model.dataset}`, model.dataset),
    Model: MODEL_TYPES[model.model.type].label,
    "Steps ahead": number(model.horizon),
    Schedule: schedule ? `${CRONS[schedule.cron] ?? schedule.cron} (${schedule.timezone})` : "None",
    "Next run": schedule && (schedule.paused ? "Paused" : moment(schedule.next_run_at)),
    ...Object.fromEntries(shown.map((run) => [`Run ${run.number}`, runStatus(run)])),
  });
}
