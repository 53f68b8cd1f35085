// The fields that define a model: its horizon and its spec.

import { MODEL_TYPES } from "../choices.js";
import { disclosure, h } from "../dom.js";
import { choiceField, givenIn, horizonField, numberField, textField } from "./fields.js";
import { holidayFields, placeOf } from "./holidays.js";

const TYPES = Object.entries(MODEL_TYPES).map(([type, { label }]) => [type, label]);
const TRANSFORMS = { none: "None", log: "Logarithm", sqrt: "Square root", boxcox: "Box-Cox" };
const NUMBERS = ["season_length", "floor", "ceiling"];

/** A stored spec names every option. This keeps those that were chosen. */
function withoutDefaults(spec) {
  const { defaults } = MODEL_TYPES[spec.type];
  const isChosen = ([name, value]) => JSON.stringify(value) !== JSON.stringify(defaults[name]);
  return Object.fromEntries(Object.entries(spec).filter(isChosen));
}

/** The fields that `definitionOf` reads. `first` and `last` join their first row. */
export function definitionFields({ horizon, model = { type: "auto" } }, { first, last }) {
  const { type, holidays, transform, floor, ceiling, ...others } = withoutDefaults(model);
  const season = Array.isArray(others.season_length) ? undefined : others.season_length;
  if (season) delete others.season_length;
  const json = Object.keys(others).length ? JSON.stringify(others) : "";
  const fields = h("div.stack", { oninput: disableUnused },
    h("div.row", first, horizonField(horizon), choiceField("type", TYPES, model.type), holidayFields(holidays), last),
    disclosure("Model options", h("div.row",
      choiceField("transform", TRANSFORMS, transform),
      numberField("season_length", season, { min: 1, placeholder: "auto" }),
      numberField("floor", floor),
      numberField("ceiling", ceiling),
      textField("others", json, { class: "wide", placeholder: '{"order": [0, 1, 1]}' }),
    )),
  );

  function disableUnused() {
    const { defaults } = MODEL_TYPES[fields.querySelector("[name=type]").value];
    for (const control of fields.querySelectorAll("[name=holidays], [name=region]")) {
      control.disabled = !Object.hasOwn(defaults, "holidays");
    }
  }

  disableUnused();
  return fields;
}

function parsedOptions(json = "{}") {
  try {
    return JSON.parse(json);
  } catch (error) {
    throw Object.assign(new Error(`The other model options are not valid JSON: ${error.message}.`), { errors: [{ location: "others" }] });
  }
}

export function definitionOf(form) {
  const given = givenIn(form);
  const model = { type: given.type, holidays: placeOf(given) };
  if (given.transform !== "none") model.transform = given.transform;
  for (const name of NUMBERS) if (given[name]) model[name] = Number(given[name]);
  return { horizon: Number(given.horizon), model: { ...model, ...parsedOptions(given.others) } };
}
