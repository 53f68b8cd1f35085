// The fields that define a model: its horizon, its spec and its groups.

import { MODEL_TYPES } from "../choices.js";
import { disclosure, h } from "../dom.js";
import { eventFields, eventsOf, fitsRows } from "./events.js";
import { choiceField, givenIn, horizonField, numberField, textField } from "./fields.js";
import { groupFields, groupingAttributes, groupsOf } from "./groups.js";
import { holidayFields, placeOf } from "./holidays.js";

const TYPES = Object.entries(MODEL_TYPES).map(([type, { label }]) => [type, label]);
const TRANSFORMS = { none: "None", log: "Logarithm", sqrt: "Square root", boxcox: "Box-Cox" };
const FILLS = {
  none: "Only as given",
  zero: "Zero",
  last: "Like the last value",
  forecast: "Forecast them",
};
const NUMBERS = ["season_length", "floor", "ceiling"];
/** The controls that only some types of model use, with the option that each belongs to. */
const OPTIONS = {
  holidays: "holidays",
  region: "holidays",
  events: "events",
  fill_future_regressors: "fill_future_regressors",
};

export const isFlag = (values) => values.every((value) => !value || value === 1);

/** The model to start from. A flag that is not given for the future is taken to be off. */
export function defaultModel(series) {
  const regressors = series.flatMap((item) => Object.values(item.regressors));
  return {
    type: "auto",
    ...(regressors.length && {
      fill_future_regressors: regressors.every(isFlag) ? "zero" : "forecast",
    }),
  };
}

/** A stored spec names every option. This keeps those that were chosen. */
function withoutDefaults(spec) {
  const { defaults } = MODEL_TYPES[spec.type];
  const isChosen = ([name, value]) => JSON.stringify(value) !== JSON.stringify(defaults[name]);
  return Object.fromEntries(Object.entries(spec).filter(isChosen));
}

/**
 * The fields that `definitionOf` reads. `series` are the first of `seriesCount`, and decide which
 * fields are of use. `first` and `last` join the first row, and `report` the second.
 */
export function definitionFields(
  { horizon, model, groups },
  { series, seriesCount, first, last, report },
) {
  const {
    type,
    holidays,
    transform,
    floor,
    ceiling,
    fill_future_regressors,
    events = [],
    ...others
  } = withoutDefaults(model);
  // What the fields cannot hold is kept as JSON.
  const season = Array.isArray(others.season_length) ? undefined : others.season_length;
  if (season) delete others.season_length;
  if (!events.every(fitsRows)) others.events = events.filter((event) => !fitsRows(event));
  const json = Object.keys(others).length ? JSON.stringify(others) : "";

  const hasTime = series.some(({ timestamps }) => timestamps);
  const hasRegressors = series.some(({ regressors }) => Object.keys(regressors).length);
  const fields = h(
    "div.stack",
    { oninput: disableUnused },
    h(
      "div.row",
      first,
      horizonField(horizon),
      choiceField("type", TYPES, type),
      hasTime && holidayFields(holidays),
      hasRegressors && choiceField("fill_future_regressors", FILLS, fill_future_regressors),
      last,
    ),
    h(
      "div.row.spaced",
      seriesCount > 1 && groupFields(groupingAttributes(series, seriesCount), groups ?? {}),
      report,
    ),
    hasTime && eventFields(events.filter(fitsRows)),
    disclosure(
      "Model options",
      h(
        "div.row",
        choiceField("transform", TRANSFORMS, transform),
        numberField("season_length", season, { min: 1, placeholder: "auto" }),
        numberField("floor", floor),
        numberField("ceiling", ceiling),
        textField("others", json, { class: "wide", placeholder: '{"order": [0, 1, 1]}' }),
      ),
    ),
  );

  function disableUnused() {
    const { defaults } = MODEL_TYPES[fields.querySelector("[name=type]").value];
    for (const [name, option] of Object.entries(OPTIONS)) {
      fields
        .querySelector(`[name=${name}]`)
        ?.toggleAttribute("disabled", !Object.hasOwn(defaults, option));
    }
  }

  disableUnused();
  return fields;
}

function parsedOptions(json = "{}") {
  try {
    return { ...JSON.parse(json) };
  } catch (error) {
    const message = `The other model options are not valid JSON: ${error.message}.`;
    throw Object.assign(new Error(message), { errors: [{ location: "others" }] });
  }
}

export function definitionOf(form) {
  const given = givenIn(form);
  const { type, transform, fill_future_regressors } = given;
  const others = parsedOptions(given.others);
  const events = eventsOf(form).concat(others.events ?? []);
  const model = { type, transform, fill_future_regressors, holidays: placeOf(given) };
  for (const name of NUMBERS) if (given[name]) model[name] = Number(given[name]);
  return {
    horizon: Number(given.horizon),
    model: { ...model, ...others, ...(events.length && { events }) },
    groups: groupsOf(form),
  };
}
