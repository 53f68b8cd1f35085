// Controls that several pages share.

import { call, get } from "./api.js";
import { acting, disclosure, field, fill, go, h, load, muted, paged, select } from "./dom.js";
import MODEL_TYPES from "./model-types.js"; // The server writes it.

const TRANSFORMS = { none: "None", log: "Logarithm", sqrt: "Square root", boxcox: "Box-Cox" };

export const CRONS = {
  "0 * * * *": "Every hour",
  "0 2 * * *": "Every night at 02:00",
  "0 2 * * 1": "Mondays at 02:00",
  "0 2 1 * *": "On the 1st at 02:00",
};
export const localZone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;

export function nameInput(value) {
  const pattern = "[A-Za-z0-9][A-Za-z0-9._\\-]{0,99}";
  const title = "Letters, digits, dots, dashes and underscores";
  return h("input", { name: "name", value, required: true, pattern, title });
}

/** The fields that `definitionOf` reads, with `first` and `last` in the same row. */
export function modelFields(horizon, first, last) {
  return [
    h("div.row",
      first,
      field("Steps ahead", h("input.short", { name: "horizon", type: "number", min: 1, required: true, value: horizon })),
      field("Model", select({ name: "type" }, MODEL_TYPES)),
      last,
    ),
    disclosure("Model options", h("div.row",
      field("Transform", select({ name: "transform" }, TRANSFORMS)),
      field("Season length", h("input.short", { name: "season_length", type: "number", min: 1, step: "any", placeholder: "auto" })),
      field("Never below", h("input.short", { name: "floor", type: "number", step: "any" })),
      field("Others, as JSON", h("input.wide", { name: "others", placeholder: '{"order": [0, 1, 1]}' })),
    )),
  ];
}

export function definitionOf(form) {
  const { horizon, type, transform, season_length, floor, others } = Object.fromEntries(new FormData(form));
  const model = { type };
  if (transform !== "none") model.transform = transform;
  if (season_length) model.season_length = Number(season_length);
  if (floor) model.floor = Number(floor);
  try {
    return { horizon: Number(horizon), model: { ...model, ...JSON.parse(others || "{}") } };
  } catch (error) {
    throw new Error(`The other model options are not valid JSON: ${error.message}.`);
  }
}

export function deleteButton(kind, name, consequence, outcome) {
  const remove = async () => {
    if (!confirm(`Delete the ${kind} “${name}”? ${consequence}`)) return;
    await call("DELETE", `${kind}s/${name}`);
    go(`#/${kind}s`);
  };
  return h("button.danger", { type: "button", onclick: acting(outcome, remove) }, "Delete");
}

/** A searchable list of a dataset's ids, beside what `render` makes of the chosen series. */
export async function seriesBrowser(dataset, chosen, render) {
  const fetchIds = (search, cursor, signal) => get(`datasets/${dataset}/ids`, { search, cursor, limit: 15 }, signal);
  const opening = await fetchIds();
  const [list, shown] = [h("div"), h("div.stack")];

  function choose(id) {
    chosen = id;
    for (const button of list.querySelectorAll(".ids button")) button.ariaPressed = button.value === id;
    load(shown, async (signal) => render((await get(`datasets/${dataset}/series`, { id }, signal)).items[0], signal));
  }

  function pick(id) {
    history.replaceState(null, "", `${location.hash.split("?")[0]}?${new URLSearchParams({ id })}`);
    choose(id);
  }

  function search(text) {
    const entry = ({ id }) => h("button", {
      type: "button", value: id, title: id, "aria-pressed": String(id === chosen), onclick: () => pick(id),
    }, id);
    fill(list, paged(
      (cursor, signal) => (text || cursor ? fetchIds(text, cursor, signal) : opening),
      ({ items }) => (items.length ? h("div.ids", items.map(entry)) : muted("No id holds that text.")),
    ));
  }

  choose(chosen ?? opening.items[0].id);
  if (opening.items.length === 1) return shown;
  let typing;
  const oninput = ({ target }) => (clearTimeout(typing), (typing = setTimeout(search, 150, target.value)));
  search("");
  return h("div.browser", h("aside.card", field("Find a series", h("input", { type: "search", oninput })), list), shown);
}
