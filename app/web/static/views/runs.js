// A model's runs, with live progress.

import { call, get } from "../api.js";
import { acting, badge, card, fill, h, moment, number, paged, table } from "../dom.js";

const POLL_MILLISECONDS = 700;

export const isUnfinished = ({ status }) => status === "queued" || status === "running";

/** A run's status, which follows the run for as long as it is on the page. */
export function liveRun(run, onFinished) {
  const element = h("span.run", { role: "status" });

  function show() {
    const { done, total } = run.progress;
    fill(element, badge(run.status), isUnfinished(run) && [
      h("progress", { max: total, value: done, "aria-label": "Series done" }), `${number(done)} of ${number(total)}`,
    ]);
    if (isUnfinished(run)) setTimeout(poll, POLL_MILLISECONDS);
  }

  async function poll() {
    if (!element.isConnected) return;
    try {
      run = await get(`models/${run.model}/runs/${run.number}`);
    } catch (error) {
      fill(element, error.message);
      if (!["not_found", "unauthorized"].includes(error.code)) setTimeout(poll, 5 * POLL_MILLISECONDS);
      return;
    }
    show();
    if (!isUnfinished(run)) onFinished?.(run);
  }

  show();
  return element;
}

function tally(counts) {
  return Object.entries(counts).filter(([, count]) => count).map(([kind, count]) => `${number(count)} ${kind}`).join(", ");
}

export function runsTab({ name }) {
  const outcome = h("div");
  const cancel = (run) => h("button.quiet", {
    type: "button",
    onclick: acting(outcome, () => call("POST", `models/${name}/runs/${run.number}/cancel`).then(list.reload)),
  }, "Cancel");
  const row = (run) => [
    run.number,
    [liveRun(run, list.reload), isUnfinished(run) && cancel(run)],
    run.trigger,
    moment(run.created_at),
    run.started_at && run.finished_at && `${((Date.parse(run.finished_at) - Date.parse(run.started_at)) / 1000).toFixed(1)} s`,
    run.error?.message ?? tally(run.counts),
    tally(run.actions),
  ];
  const list = paged(
    (cursor, signal) => get(`models/${name}/runs`, { cursor, limit: 25 }, signal),
    ({ items }) => table(["Run", "Status", "Trigger", "Asked for", ">Took", "Series", "Work"], items.map(row)),
  );
  return card(null, outcome, list);
}
