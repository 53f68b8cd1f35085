// The levels at which series are added up.

import { checkbox, h } from "../dom.js";
import { listed } from "../format.js";
import { LABELS } from "../wording.js";
import { nameFrom } from "./fields.js";

export const levelTitle = (attributes) =>
  attributes.length ? `By ${listed(attributes)}` : "Everything";

/** The attributes that put some of the series together. */
export function groupingAttributes(series, seriesCount) {
  const names = [...new Set(series.flatMap(({ attributes }) => Object.keys(attributes)))];
  const distinct = (name) => new Set(series.map(({ attributes }) => attributes[name])).size;
  // If these are only the first of the series, the rest may share or vary in any attribute.
  return names.filter(
    (name) => series.length < seriesCount || (distinct(name) > 1 && distinct(name) < series.length),
  );
}

/** A box for everything, for each of `attributes`, and for any other level that `groups` has. */
export function groupFields(attributes, groups = {}) {
  const levels = new Map([
    ["total", []],
    ...attributes.map((name, at) => [nameFrom(name) || `level-${at}`, [name]]),
  ]);
  const isTaken = (by) =>
    Object.values(groups).some((chosen) => JSON.stringify(chosen) === JSON.stringify(by));
  for (const [name, by] of levels) if (isTaken(by)) levels.delete(name);
  const box = (checked) => (level) =>
    checkbox({ name: "groups", value: JSON.stringify(level), checked }, levelTitle(level[1]));
  return h(
    "fieldset",
    h("legend", LABELS.groups),
    h("div.row", Object.entries(groups).map(box(true)), [...levels].map(box(false))),
  );
}

export function groupsOf(form) {
  const levels = new FormData(form).getAll("groups").map((level) => JSON.parse(level));
  return levels.length ? Object.fromEntries(levels) : undefined;
}
