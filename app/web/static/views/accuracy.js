// How a model's issued forecasts compare with what then happened.

import { get } from "../api.js";
import { card, facts, link, muted, table } from "../dom.js";
import { number, percent } from "../format.js";
import { paged } from "../loading.js";
import { hashOf } from "../routes.js";

export async function accuracyTab({ name, dataset }) {
  const fetchPage = (cursor, signal) =>
    get(`models/${name}/accuracy`, { cursor, limit: 20 }, signal);
  const opening = await fetchPage();
  const { overall, by_step } = opening;
  if (!overall.count) {
    return card(
      null,
      muted(
        "No forecast has an actual yet. Scores appear once later observations are ",
        link(`#/datasets/${dataset}`, "added to the dataset"),
        ".",
      ),
    );
  }
  const levels = Object.keys(overall.coverage);
  const titles = [
    ">Points",
    ">WAPE",
    ">MASE",
    ">MAE",
    ">Seasonal naive MAE",
    ">Bias",
    ...levels.map((level) => `>Inside ${level}%`),
  ];
  const scores = (score) => [
    number(score.count),
    score.wape == null ? "–" : `${number(Number(score.wape.toPrecision(2)))}%`,
    ...[score.mase, score.mae, score.seasonal_naive.mae, score.bias].map(number),
    ...levels.map((level) => percent(score.coverage[level])),
  ];
  const chartLink = (id) => link(hashOf(`models/${name}/forecast`, { id }), id);
  return [
    card(
      "Overall",
      facts(Object.fromEntries(scores(overall).map((text, at) => [titles[at].slice(1), text]))),
    ),
    card(
      "Worst series first",
      paged(
        (cursor, signal) => (cursor ? fetchPage(cursor, signal) : opening),
        (page) =>
          table(
            ["Series", ...titles],
            page.worst_series.map((score) => [chartLink(score.id), ...scores(score)]),
          ),
      ),
    ),
    card(
      "By steps ahead",
      table(
        ["Step", ...titles],
        by_step.map((score) => [score.step, ...scores(score)]),
      ),
    ),
  ];
}
