// A model's alerts, and the series that are firing.

import { call, get } from "../api.js";
import { badge, button, card, disclosure, field, h, muted, note, select, table } from "../dom.js";
import { moment, number, percent } from "../format.js";
import { freeName, givenIn, nameField, numberField } from "../forms/fields.js";
import { acting, paged } from "../loading.js";
import { inPlainWords } from "../wording.js";

const KINDS = {
  anomaly: "A new point is surprising",
  above: "It is likely to rise above",
  below: "It is likely to fall below",
};
const ANOMALY_PERCENT = 99;
const USUAL_PROBABILITY = 0.5;

function ruleOf({ above, below, anomaly, probability }) {
  if (anomaly != null) return KINDS.anomaly;
  const passing = `${above != null ? "rising above" : "falling below"} ${number(above ?? below)}`;
  return `At least a ${percent(probability ?? USUAL_PROBABILITY)} chance of ${passing}`;
}

export function alertsCard(model, chartLink) {
  const path = `models/${model}/alerts`;
  const outcome = h("div");

  const firingList = ({ name, group }) =>
    paged(
      (cursor, signal) => get(`${path}/${name}`, { cursor, limit: 10 }, signal),
      ({ firing }) =>
        table(
          ["Series", "Since", "Why"],
          firing.map(({ id, since, reason }) => [chartLink(id, group), moment(since), reason]),
        ),
    );
  const alertView = (alert) =>
    h(
      "div.stack",
      h(
        "div.heading",
        h("span", h("b", alert.name), " ", h("span.muted", ruleOf(alert))),
        alert.firing_count
          ? badge("failed", `${number(alert.firing_count)} firing`)
          : badge("quiet", alert.run ? "quiet" : "awaits a run"),
        button(
          "Remove",
          acting(outcome, () => call("DELETE", `${path}/${alert.name}`).then(list.reload)),
          "quiet",
        ),
      ),
      alert.error &&
        note("warning", `The last run could not be judged. ${inPlainWords(alert.error.message)}`),
      alert.firing_count > 0 && firingList(alert),
    );
  const list = paged(
    (cursor, signal) => get(path, { cursor, limit: 10 }, signal),
    ({ items }) =>
      items.length
        ? items.map(alertView)
        : muted("There are none. An alert is judged after each run."),
  );

  async function add({ target }) {
    const { kind, threshold } = givenIn(target);
    const json = { [kind]: kind === "anomaly" ? ANOMALY_PERCENT : Number(threshold) };
    await call("PUT", `${path}/${await freeName(target, path)}`, { json });
    await list.reload();
  }

  const threshold = numberField("threshold", null, { required: true, disabled: true });
  const oninput = ({ target }) => (threshold.control.disabled = target.value === "anomaly");
  return card(
    "Alerts",
    list,
    disclosure(
      "Add an alert",
      h(
        "form.row",
        { onsubmit: acting(outcome, add) },
        nameField("alert"),
        field("Fires when", select({ name: "kind", oninput }, KINDS)),
        threshold,
        h("button", "Add the alert"),
      ),
    ),
    outcome,
  );
}
