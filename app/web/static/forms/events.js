// A company's own recurring days, such as a yearly sale: a row for each time that one takes place.

import { button, disclosure, field, h, muted } from "../dom.js";

const isDay = (text) => /^\d{4}-\d\d-\d\d$/.test(text);

function occurrences({ name, dates, periods }) {
  return [
    ...(dates ?? []).map((from) => ({ name, from })),
    ...(periods ?? []).map((period) => ({ name, ...period })),
  ];
}

/** Whether rows can hold the event: whole days, for every series. */
export function fitsRows(event) {
  const { name, dates, periods, ...options } = event;
  const isUnused = (value) => !value || (typeof value === "object" && !Object.keys(value).length);
  return (
    Object.values(options).every(isUnused) &&
    occurrences(event).every(({ from, to }) => isDay(from) && isDay(to ?? from))
  );
}

export function eventFields(events) {
  const rows = h("div.stack", events.flatMap(occurrences).map(row));

  function row({ name, from, to }) {
    const remove = () => {
      element.remove();
      rows.dispatchEvent(new Event("change", { bubbles: true }));
    };
    const element = h(
      "div.row",
      field("Event", h("input", { name: "event", value: name, placeholder: "e.g. Summer sale" })),
      field(
        "First day",
        h("input", { name: "event_from", value: from, type: "date", min: "1000-01-01" }),
      ),
      field(
        "Last day, if later",
        h("input", { name: "event_to", value: to, type: "date", min: "1000-01-01" }),
      ),
      button("Remove", remove, "quiet"),
    );
    return element;
  }

  function add() {
    rows.append(row({ name: rows.lastChild?.querySelector("input").value }));
    rows.lastChild.querySelector("input").focus();
  }

  return Object.assign(
    disclosure(
      "Your own events",
      h(
        "fieldset.stack",
        { name: "events" },
        muted(
          "Give each time that an event took place, and when it next will. Its effect is learned from the past ones.",
        ),
        rows,
        h("div.row", button("Add a date", add)),
      ),
    ),
    { open: events.length > 0 },
  );
}

/** Rows with one name are one event. A row without a name or a first day is not finished yet. */
export function eventsOf(form) {
  const data = new FormData(form);
  const [firsts, lasts] = [data.getAll("event_from"), data.getAll("event_to")];
  const rows = data
    .getAll("event")
    .map((name, at) => ({ name: name.trim(), from: firsts[at], to: lasts[at] || firsts[at] }));
  const byName = Map.groupBy(
    rows.filter(({ name, from }) => name && from),
    ({ name }) => name,
  );
  return [...byName].map(([name, own]) => ({
    name,
    periods: own.map(({ from, to }) => ({ from, to })),
  }));
}
