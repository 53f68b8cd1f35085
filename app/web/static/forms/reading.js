// How a file was read, and the fields that correct it.

import { disclosure, facts, field, h, muted, select, table } from "../dom.js";
import { counted, listed, number } from "../format.js";
import { inPlainWords, plainDates, strptimePattern } from "../wording.js";
import { choiceField, givenIn, textField } from "./fields.js";

const ROLES = {
  time: "Time",
  value: "Forecast it",
  id: "Series id",
  regressor: "Regressor",
  attribute: "Attribute",
  ignored: "Ignore",
};
const FREQUENCIES = {
  min: "Every minute",
  "5min": "Every 5 minutes",
  "15min": "Every 15 minutes",
  "30min": "Every 30 minutes",
  h: "Hourly",
  D: "Daily",
  B: "Business days",
  W: "Weekly",
  MS: "Monthly",
  ME: "Month ends",
  QS: "Quarterly",
  QE: "Quarter ends",
  YS: "Yearly",
  YE: "Year ends",
};
/** The options that name columns, each with an example. */
const COLUMN_OPTIONS = {
  time_column: "date",
  value_columns: "sales",
  id_columns: "store,item",
  regressor_columns: "price",
  attribute_columns: "region",
};
const OTHER_OPTIONS = [
  "sheet",
  "date_format",
  "frequency",
  "timezone",
  "encoding",
  "decimal",
  "duplicates",
  "gaps",
  "bad_dates",
  "partial_periods",
];
const MOST_LISTED = 50;

export function readingSummary(reading, seriesCount) {
  return [
    facts({
      Series: number(seriesCount),
      Rows: number(reading.row_count),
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
  return (
    notes.length > 0 &&
    disclosure(
      notes.join(" and "),
      table(
        ["Row", "What was done"],
        [
          ...repairs.slice(0, MOST_LISTED).map(({ row, message }) => [row, inPlainWords(message)]),
          ...skipped_rows
            .slice(0, MOST_LISTED)
            .map(({ row, reason, text }) => [row, [`Skipped: ${reason} `, h("code", text)]]),
        ],
      ),
      Math.max(repair_count, skipped_row_count) > MOST_LISTED &&
        muted(`These are the first ${MOST_LISTED} of each.`),
    )
  );
}

/**
 * The fields that `readingOptionsOf` reads. `reading` is what the `options` led to, if that is
 * known.
 */
export function readingFields(options = {}, reading = null) {
  const text = (name, example) =>
    textField(name, options[name], { placeholder: reading?.[name] ?? `e.g. ${example}` });
  const choice = (name, choices) =>
    choiceField(name, [["", "Automatic"], ...Object.entries(choices)], options[name]);
  const hasRoles = reading && reading.layout !== "across" && reading.columns.length <= MOST_LISTED;
  const sheets = reading?.sheets.map((name) => [name, name]);
  return [
    hasRoles
      ? roleFields(reading.columns, options)
      : h(
          "div.grid",
          Object.entries(COLUMN_OPTIONS).map((entry) => text(...entry)),
        ),
    h(
      "div.grid",
      sheets
        ? sheets.length > 1 && choice("sheet", Object.fromEntries(sheets))
        : text("sheet", "2"),
      textField("date_format", plainDates(options.date_format ?? ""), {
        placeholder: plainDates(reading?.date_format ?? "e.g. DD/MM/YYYY"),
      }),
      choice("frequency", FREQUENCIES),
      text("timezone", "Asia/Tokyo"),
      text("encoding", "cp1252"),
      choice("decimal", { ".": "Point: 1.5", ",": "Comma: 1,5" }),
      choice("duplicates", { sum: "Add up", mean: "Average", last: "Keep the last" }),
      choice("gaps", { unknown: "Unknown", zero: "Zero" }),
      choice("bad_dates", { error: "Refuse the file", skip: "Skip their rows" }),
      choice("partial_periods", { drop: "Leave out", keep: "Keep" }),
    ),
  ];
}

/** A role for each column. They are kept in hidden fields, under the names of their options. */
function roleFields(columns, options) {
  const roles = columns.map(({ role }) => select({}, ROLES, role));
  const hidden = h("div", { hidden: true });
  const keep = (chosen) =>
    hidden.replaceChildren(
      ...Object.keys(COLUMN_OPTIONS).flatMap((name) =>
        [chosen[name] ?? []].flat().map((value) => h("input", { type: "hidden", name, value })),
      ),
    );

  function oninput() {
    const named = (...kinds) =>
      columns.filter((_, at) => kinds.includes(roles[at].value)).map(({ name }) => name);
    const orNone = (names) => (names.length ? names : "none");
    keep({
      time_column: named("time").join(",") || "none",
      value_columns: named("value"),
      id_columns: orNone(named("id")),
      regressor_columns: named("regressor"),
      attribute_columns: orNone(named("id", "attribute")),
    });
  }

  keep(options);
  return h(
    "div.grid",
    { oninput },
    columns.map(({ name }, at) => field(name, roles[at])),
    hidden,
  );
}

export function readingOptionsOf(form) {
  const given = givenIn(form);
  const options = Object.fromEntries(OTHER_OPTIONS.map((name) => [name, given[name]]));
  for (const name of Object.keys(COLUMN_OPTIONS).filter((option) => given[option])) {
    options[name] = name === "time_column" ? given[name] : new FormData(form).getAll(name);
  }
  if (options.date_format) options.date_format = strptimePattern(options.date_format);
  return options;
}

/** Another sheet has other columns. */
export function forOtherSheet(options) {
  return Object.fromEntries(
    Object.entries(options).filter(([name]) => !Object.hasOwn(COLUMN_OPTIONS, name)),
  );
}
