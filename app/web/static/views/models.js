// The list of models, and one model with its forecasts, accuracy, runs and schedule.

import { call, find, get } from "../api.js";
import { acting, card, facts, fill, go, h, heading, loading, moment, muted, number, paged, table } from "../dom.js";
import { CRONS, deleteButton, seriesBrowser } from "../forms.js";
import { resultView, takeAway } from "../result.js";
import { accuracyTab } from "./accuracy.js";
import { isUnfinished, liveRun, runsTab } from "./runs.js";
import { scheduleTab } from "./schedule.js";

const TABS = {
  forecast: ["Forecast", forecastTab],
  accuracy: ["Accuracy", accuracyTab],
  runs: ["Runs", runsTab],
  schedule: ["Schedule", scheduleTab],
};

export async function modelsView() {
  const row = ({ name, dataset, model, horizon, latest_run }) => [
    h("a", { href: `#/models/${name}` }, name),
    h("a", { href: `#/datasets/${dataset}` }, dataset),
    model.type,
    number(horizon),
    latest_run && liveRun(latest_run),
    moment(latest_run?.created_at),
  ];
  return [heading("Models"), card(null, paged(
    (cursor, signal) => get("models", { cursor, limit: 50 }, signal),
    ({ items }) => (items.length
      ? table(["Name", "Dataset", "Type", ">Horizon", "Latest run", "Asked for"], items.map(row))
      : muted("There are none yet. ", h("a", { href: "#/" }, "Forecast a file"), " and save it.")),
  ))];
}

export async function modelView(name, query, tab) {
  tab = Object.hasOwn(TABS, tab) ? tab : "forecast";
  const [model, schedule] = await Promise.all([get(`models/${name}`), find(`models/${name}/schedule`)]);
  const [outcome, body] = [h("div"), h("div")];
  const showTab = () => fill(body, loading(async () => TABS[tab][1](model, { query, schedule })));
  const onFinished = (run) => {
    model.latest_run = run;
    if (tab !== "schedule") showTab();
  };
  const refresh = async () => {
    await call("POST", `models/${name}/runs`, { json: {}, query: { wait: 0 } });
    go(location.hash);
  };
  const link = ([key, [title]]) => h("a", { href: `#/models/${name}/${key}`, "aria-current": key === tab && "page" }, title);
  showTab();
  return [
    heading(name,
      h("button", { type: "button", onclick: acting(outcome, refresh) }, "Refresh now"),
      deleteButton("model", name, "Its runs and forecasts go with it.", outcome),
    ),
    outcome,
    facts({
      Dataset: h("a", { href: `#/datasets/${model.dataset}` }, model.dataset),
      Type: model.model.type,
      Horizon: number(model.horizon),
      Schedule: schedule ? CRONS[schedule.cron] ?? schedule.cron : "None",
      "Next run": schedule && (schedule.paused ? "Paused" : moment(schedule.next_run_at)),
      ...(model.latest_run && { [`Run ${model.latest_run.number}`]: liveRun(model.latest_run, onFinished) }),
    }),
    h("nav.tabs", { "aria-label": "This model" }, Object.entries(TABS).map(link)),
    body,
  ];
}

async function forecastTab(model, { query }) {
  const { name, latest_run: run } = model;
  if (run?.number === 1 && isUnfinished(run)) return card(null, muted("The forecasts appear when the first run ends."));
  const render = async (series, signal) => {
    const include = series.timestamps ? ["diagnostics"] : ["diagnostics", "fitted"];
    const { results } = await get(`models/${name}/forecast`, { id: series.id, include }, signal);
    return resultView(series, results[0], model);
  };
  return [await seriesBrowser(model.dataset, query.get("id"), render), takeAway(name, "GET", `models/${name}/forecast`)];
}
