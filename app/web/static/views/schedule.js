// A model's schedule.

import { call } from "../api.js";
import { button, field, h, muted, select } from "../dom.js";
import { givenIn, textField } from "../forms/fields.js";
import { acting } from "../loading.js";
import { go } from "../routes.js";

export const CRONS = {
  "0 * * * *": "Every hour",
  "0 2 * * *": "Every night at 02:00",
  "0 2 * * 1": "Mondays at 02:00",
  "0 2 1 * *": "On the 1st at 02:00",
};
export const localZone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;

const MODES = {
  auto: "Whatever each series needs",
  advance: "Only take in new points",
  refit: "Estimate again",
  reselect: "Choose the model again",
};

export function scheduleTab({ name }, { schedule }) {
  const { cron = "0 2 * * *", timezone = localZone(), mode, paused, pull } = schedule ?? {};
  const outcome = h("div");
  const presetOf = (text) => (Object.hasOwn(CRONS, text) ? text : "");
  const expression = h("input", {
    name: "cron",
    value: cron,
    required: true,
    oninput: () => (preset.value = presetOf(expression.value)),
  });
  const preset = select(
    { onchange: () => (expression.value = preset.value || expression.value) },
    { ...CRONS, "": "Other" },
    presetOf(cron),
  );
  const change = (method, json) =>
    call(method, `models/${name}/schedule`, { json }).then(() => go());
  const save = ({ target }) => {
    const fields = givenIn(target);
    return change("PUT", { ...fields, pull, paused: fields.paused === "true" });
  };
  return h(
    "form.card",
    { onsubmit: acting(outcome, save) },
    h(
      "div.row",
      field("When", preset),
      field("As cron", expression),
      textField("timezone", timezone, { required: true }),
      field("Each run does", select({ name: "mode" }, MODES, mode)),
      field(
        "State",
        select({ name: "paused" }, { false: "Active", true: "Paused" }, String(paused)),
      ),
    ),
    muted("Cron has five fields: minute, hour, day of month, month, day of week."),
    h(
      "div.row",
      h("button.primary", "Save the schedule"),
      schedule &&
        button(
          "Remove it",
          acting(outcome, () => change("DELETE")),
          "danger",
        ),
    ),
    outcome,
  );
}
