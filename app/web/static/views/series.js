// One stored series, and the ways to mend it.

import { call, get } from "../api.js";
import { badge, button, card, disclosure, facts, h, muted } from "../dom.js";
import { givenIn, textField } from "../forms/fields.js";
import { acting } from "../loading.js";
import { fanChart } from "../result/chart.js";
import { go, hashOf } from "../routes.js";

export async function seriesCard(dataset, id, signal) {
  const path = `datasets/${dataset}/series`;
  const [series] = (await get(path, { id }, signal)).items;
  const outcome = h("div");
  const show = (shownId) => go(hashOf(`datasets/${dataset}`, { id: shownId }));
  const change = async (json) =>
    show((await call("PATCH", path, { query: { id }, json })).items[0].id);

  async function remove(what, span) {
    if (!confirm(`Delete ${what}? This cannot be undone.`)) return;
    const { series_removed } = await call("DELETE", path, { query: { id, ...span } });
    show(series_removed ? null : id);
  }

  function removePoints({ target }) {
    const { from, to } = givenIn(target);
    return remove(`the points of “${id}” from ${from} to ${to}`, { from, to });
  }

  const last = series.timestamps?.at(-1) ?? series.values.length - 1;
  return card(
    null,
    h(
      "div.heading",
      h("h2", id, " ", series.ended && badge("ended")),
      button(
        series.ended ? "Resume it" : "End it",
        acting(outcome, () => change({ ended: !series.ended })),
      ),
      button(
        "Delete it",
        acting(outcome, () => remove(`the series “${id}”`)),
        "danger",
      ),
    ),
    outcome,
    series.ended && muted("It keeps its history, and gets no more forecasts."),
    facts(series.attributes),
    fanChart(series),
    disclosure(
      "Rename it, or delete some points",
      h(
        "form.row",
        { onsubmit: acting(outcome, ({ target }) => change(givenIn(target))) },
        textField("id", id, { required: true }),
        h("button", "Rename"),
      ),
      h(
        "form.row",
        { onsubmit: acting(outcome, removePoints) },
        textField("from", last, { required: true }),
        textField("to", last, { required: true }),
        h("button.danger", "Delete these points"),
      ),
    ),
  );
}
