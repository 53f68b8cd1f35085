// How a file was read, and the form that corrects it.

import { counted, disclosure, facts, field, h, muted, select, table } from "./dom.js";

const ROLES = { time: "Time", value: "Forecast it", id: "Series id", regressor: "Regressor", ignored: "Ignore" };
const FREQUENCIES = {
  h: "Hourly", D: "Daily", B: "Business days", W: "Weekly", MS: "Monthly", ME: "Month ends",
  QS: "Quarterly", QE: "Quarter ends", YS: "Yearly", YE: "Year ends",
};
const MOST_LISTED = 50;

export function readingSummary(reading, seriesCount) {
  const listed = (names) => names.slice(0, 4).join(", ") + (names.length > 4 ? ` and ${names.length - 4} more` : "");
  return [
    facts({
      Series: seriesCount.toLocaleString(),
      Rows: reading.row_count.toLocaleString(),
      Sheet: reading.sheet,
      Time: reading.time_column,
      Values: listed(reading.value_columns),
      Ids: listed(reading.id_columns),
      Regressors: listed(reading.regressor_columns),
      Frequency: FREQUENCIES[reading.frequency?.split("-")[0]] ?? reading.frequency,
      Period: reading.first_timestamp && `${reading.first_timestamp} to ${reading.last_timestamp}`,
    }),
    repairsOf(reading),
  ];
}

/** What the reader changed or skipped, if anything. */
export function repairsOf({ repairs, repair_count, skipped_rows, skipped_row_count }) {
  const notes = [
    repair_count && counted(repair_count, "repair"),
    skipped_row_count && counted(skipped_row_count, "skipped row"),
  ].filter(Boolean);
  return notes.length > 0 && disclosure(notes.join(" and "),
    table(["Row", "What was done"], [
      ...repairs.slice(0, MOST_LISTED).map(({ row, message }) => [row, message]),
      ...skipped_rows.slice(0, MOST_LISTED).map(({ row, reason, text }) => [row, [`Skipped: ${reason} `, h("code", text)]]),
    ]),
    Math.max(repair_count, skipped_row_count) > MOST_LISTED && muted(`These are the first ${MOST_LISTED} of each.`),
  );
}

/** `reading` is null if the file could not be read. `apply` gets the new reading options. */
export function correctionForm(reading, options, apply) {
  const text = (name, label, example) => field(label, h("input", {
    name, value: options[name], placeholder: reading?.[name] ?? `e.g. ${example}`,
  }));
  const choice = (name, label, choices) => field(label, select({ name }, [["", "Automatic"], ...choices], options[name]));
  const columns = reading && reading.layout !== "across" && reading.columns.length <= MOST_LISTED ? reading.columns : [];
  const roles = columns.map(({ role }) => select({}, ROLES, role));

  function columnOptions() {
    const named = (role) => columns.filter((_, at) => roles[at].value === role).map(({ name }) => name);
    const isAsFound = roles.every(({ value }, at) => value === columns[at].role);
    const { time_column, value_columns, id_columns, regressor_columns } = options;
    if (isAsFound) return columns.length ? { time_column, value_columns, id_columns, regressor_columns } : {};
    return {
      time_column: named("time").join(",") || "none",
      value_columns: named("value"),
      id_columns: named("id").length ? named("id") : "none",
      regressor_columns: named("regressor"),
    };
  }

  function onsubmit(event) {
    event.preventDefault();
    const given = Object.fromEntries([...new FormData(event.target)].filter(([, value]) => value));
    // Another sheet has other columns.
    apply(given.sheet === options.sheet ? { ...columnOptions(), ...given } : given);
  }

  const form = h("form.stack", { onsubmit },
    h("div.grid", columns.length ? columns.map(({ name }, at) => field(name, roles[at])) : [
      text("time_column", "Time column", "date"),
      text("value_columns", "Value columns", "sales"),
      text("id_columns", "Id columns", "store,item"),
      text("regressor_columns", "Regressor columns", "price"),
    ]),
    h("div.grid",
      reading ? reading.sheets.length > 1 && choice("sheet", "Sheet", reading.sheets.map((name) => [name, name]))
        : text("sheet", "Sheet", "2"),
      text("date_format", "Date format", "%d/%m/%Y"),
      text("frequency", "Frequency", "D, W or MS"),
      text("timezone", "Time zone", "Asia/Tokyo"),
      text("encoding", "Encoding", "cp1252"),
      choice("decimal", "Decimal mark", [[".", "Point: 1.5"], [",", "Comma: 1,5"]]),
      choice("duplicates", "Repeated periods", [["sum", "Add up"], ["mean", "Average"], ["last", "Keep the last"]]),
      choice("gaps", "Missing periods", [["unknown", "Unknown"], ["zero", "Zero"]]),
    ),
    h("div.row", h("button.primary", "Read it again")),
  );
  return Object.assign(disclosure("Correct how it was read", form), { open: !reading });
}
