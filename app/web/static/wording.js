// The page's words for the API's options, and the service's messages put into those words.

export const LABELS = {
  time_column: "Time column",
  value_columns: "Value columns",
  id_columns: "Id columns",
  regressor_columns: "Regressor columns",
  attribute_columns: "Attribute columns",
  sheet: "Sheet",
  date_format: "Date format",
  frequency: "Frequency",
  timezone: "Time zone",
  encoding: "Encoding",
  decimal: "Decimal mark",
  duplicates: "Repeated periods",
  gaps: "Missing periods",
  bad_dates: "Unreadable dates",
  partial_periods: "Unfinished periods",
  offset: "First position",
  horizon: "Steps ahead",
  type: "Model",
  holidays: "Public holidays",
  fill_future_regressors: "Future regressors",
  groups: "Add up the series",
  aggregate: "Totals by period",
  threshold: "Threshold",
  events: "Your own events",
  transform: "Transform",
  season_length: "Season length",
  floor: "Never below",
  ceiling: "Never above",
  others: "Others, as JSON",
  name: "Name",
  id: "Id",
  from: "From",
  to: "To",
  allow_gap: "Accept points far from the rest",
  connection: "Connection",
  query: "Query",
  path: "Path",
  lookback: "Look back",
  step: "Step",
  history: "History",
  table: "Table",
  keep: "Keep",
  cron: "As cron",
};

const DATE_PARTS = {
  "%Y": "YYYY",
  "%y": "YY",
  "%b": "MMM",
  "%m": "MM",
  "%j": "DDD",
  "%d": "DD",
  "%H": "hh",
  "%M": "mm",
  "%S": "ss",
};
const DIRECTIVES = Object.fromEntries(
  Object.entries(DATE_PARTS).map(([directive, part]) => [part, directive]),
);

/** "%d/%m/%Y" becomes "DD/MM/YYYY". */
export const plainDates = (text) =>
  text.replace(/%[a-zA-Z]/g, (directive) => DATE_PARTS[directive] ?? directive);

/** The reverse of `plainDates`. */
export function strptimePattern(text) {
  return text.replace(
    new RegExp(`%.|${Object.keys(DIRECTIVES).join("|")}`, "g"),
    (part) => DIRECTIVES[part] ?? part,
  );
}

// Sentences that only a program could follow.
const FOR_PROGRAMS = /\/v1\/|\/docs\b|\?\w+=|\b(GET|POST|PUT|PATCH|DELETE) |`errors`|Authorization/;
// Text in quotes is the user's own, and is matched only so that it stays as it is.
const OPTION = /(?<!\w)'[^']*'|"[^"]*"|`(\w+)(?:=(\w+))?`|\b([a-z]+(?:_[a-z]+)+)\b|(%[a-zA-Z])/g;

/** The options that a message names. */
export function optionsIn(message) {
  return [...message.matchAll(OPTION)].map(([, quoted, , bare]) => quoted ?? bare).filter(Boolean);
}

export function inPlainWords(message) {
  const sentences = message.replace(/; see \S+$/, ".").split(/(?<=\.) (?=[A-Z`])/);
  const kept = sentences
    .filter((sentence, at) => at === 0 || !FOR_PROGRAMS.test(sentence))
    .join(" ");
  return kept
    .replace(/\b([Gg])ive (?=`\w+=)/g, (_, initial) => (initial === "G" ? "Set " : "set "))
    .replace(/^(?:[\w.]+\.)?(\w+): /, (all, name) =>
      Object.hasOwn(LABELS, name) ? `${LABELS[name]}: ` : all,
    )
    .replace(OPTION, (all, quoted, value, bare, directive) => {
      if (directive) return plainDates(directive);
      const name = quoted ?? bare;
      return Object.hasOwn(LABELS, name) ? `“${LABELS[name]}”${value ? ` to ${value}` : ""}` : all;
    })
    .replace("a pandas frequency alias", "a frequency")
    .replace("in future_regressors", "in rows with later dates");
}
