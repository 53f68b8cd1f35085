// The lists of datasets and of models.

import { get } from "../api.js";
import { MODEL_TYPES } from "../choices.js";
import { card, fill, h, heading, link, muted, table } from "../dom.js";
import { moment, number } from "../format.js";
import { loading, paged, watch } from "../loading.js";
import { isUnfinished, runStatus } from "./runs.js";
import { newSourceCard } from "./source.js";

const PAGE_SIZE = 50;

/** A table of a collection, which follows its changes. */
function liveList(collection, titles, row) {
  const empty = () => muted("There are none yet. ", link("#/", "Forecast a file"), " and save it.");
  const draw = ({ items }) => (items.length ? table(titles, items.map(row)) : empty());
  const fetchPage = (cursor, signal) => get(collection, { cursor, limit: PAGE_SIZE }, signal);
  return card(
    null,
    paged(
      async (cursor, signal) => ({ cursor, ...(await fetchPage(cursor, signal)) }),
      ({ cursor, ...page }) => {
        const area = h("div", draw(page));
        watch(area, page, {
          fetchState: () => fetchPage(cursor),
          isBusy: ({ items }) =>
            items.some(({ latest_run }) => latest_run && isUnfinished(latest_run)),
          onChange: (now) => fill(area, draw(now)),
        });
        return area;
      },
    ),
  );
}

export async function datasetsView() {
  const row = ({ name, series_count, updated_at }) => [
    link(`#/datasets/${name}`, name),
    number(series_count),
    moment(updated_at),
  ];
  return [
    heading("Datasets"),
    liveList("datasets", ["Name", ">Series", "Updated"], row),
    loading(newSourceCard),
  ];
}

export async function modelsView() {
  const row = ({ name, dataset, model, horizon, latest_run }) => [
    link(`#/models/${name}`, name),
    link(`#/datasets/${dataset}`, dataset),
    MODEL_TYPES[model.type].label,
    number(horizon),
    latest_run && runStatus(latest_run),
    moment(latest_run?.created_at),
  ];
  return [
    heading("Models"),
    liveList(
      "models",
      ["Name", "Dataset", "Model", ">Steps ahead", "Latest run", "Asked for"],
      row,
    ),
  ];
}
