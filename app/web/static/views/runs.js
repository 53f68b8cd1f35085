// A model's runs.

import { call, get } from "../api.js";
import { badge, button, card, h, link, table } from "../dom.js";
import { moment, number } from "../format.js";
import { acting, paged } from "../loading.js";
import { hashOf } from "../routes.js";
import { inPlainWords } from "../wording.js";

export const isUnfinished = ({ status }) => status === "queued" || status === "running";

export function runStatus({
  model,
  number: run,
  status,
  progress: { done, total },
  counts,
  publication,
}) {
  const isPartial = status === "succeeded" && counts.failed > 0;
  return h(
    "span.run",
    isPartial
      ? link(
          hashOf(`models/${model}/attention`, { run }),
          badge("partial", `${number(counts.failed)} series failed`),
        )
      : badge(status),
    publication?.error && link(`#/models/${model}/destination`, badge("partial", "not published")),
    status === "running" && [
      h("progress", { max: total, value: done, "aria-label": "Series done" }),
      `${number(done)} of ${number(total)}`,
    ],
  );
}

function tally(counts) {
  return Object.entries(counts)
    .filter(([, count]) => count)
    .map(([kind, count]) => `${number(count)} ${kind}`)
    .join(", ");
}

function duration({ started_at, finished_at }) {
  return (
    started_at &&
    finished_at &&
    `${((Date.parse(finished_at) - Date.parse(started_at)) / 1000).toFixed(1)} s`
  );
}

export function runsTab({ name }) {
  const outcome = h("div");
  const cancel = (run) =>
    acting(outcome, async () => {
      await call("POST", `models/${name}/runs/${run.number}/cancel`, {
        query: { ignore_finished: true },
      });
      await list.reload();
    });
  const row = (run) => [
    run.number,
    // The page's heading shows the progress, which this table does not follow.
    isUnfinished(run)
      ? [badge(run.status), button("Cancel", cancel(run), "quiet")]
      : runStatus(run),
    run.trigger,
    moment(run.created_at),
    duration(run),
    run.error ? inPlainWords(run.error.message) : tally(run.counts),
    tally(run.actions),
    run.status === "succeeded" &&
      link(hashOf(`models/${name}/forecast`, { run: run.number }), "Its forecasts"),
  ];
  const list = paged(
    (cursor, signal) => get(`models/${name}/runs`, { cursor, limit: 25 }, signal),
    ({ items }) =>
      table(
        ["Run", "Status", "Trigger", "Asked for", ">Took", "Series", "Work", " "],
        items.map(row),
      ),
  );
  return card(null, outcome, list);
}
