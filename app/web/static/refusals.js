// A refusal in the page's own words, with something to do about it.

import { button, link, note, reveal } from "./dom.js";
import { askForKey } from "./key.js";
import { inPlainWords, LABELS, optionsIn, plainDates } from "./wording.js";

/** For a refusal that names the option: a button's text, and the value that it gives the option. */
const REMEDIES = {
  duplicates: () => [
    ["Add them up", "sum"],
    ["Average them", "mean"],
    ["Keep the last", "last"],
  ],
  bad_dates: () => [["Skip such rows", "skip"]],
  decimal: () => [
    ["The decimal mark is a point", "."],
    ["It is a comma", ","],
  ],
  id_columns: (message) =>
    /`(id_columns=)?none`/.test(message) ? [["Use no id columns", "none"]] : [],
  time_column: (message) =>
    message.includes("=none") ? [["Take the rows in their order", "none"]] : [],
  date_format: (message) => {
    const patterns =
      message.split("`date_format`")[1]?.match(/%[a-zA-Z]\S*(?: %\S+)*(?<![.,)])/g) ?? [];
    return patterns.map(plainDates).map((pattern) => [`The dates are ${pattern}`, pattern]);
  },
  fill_future_regressors: () => [
    ["Take them as zero", "zero"],
    ["Keep the last values", "last"],
    ["Forecast them", "forecast"],
  ],
  allow_gap: () => [["Accept them", true]],
  aggregate: () => [["Show no totals", ""]],
  holidays: () => [["Leave the holidays out", ""]],
  transform: () => [["Use no transform", "none"]],
  type: () => [["Use the automatic model", "auto"]],
  others: () => [["Clear the JSON options", ""]],
};

/** The options that settle a refusal without being named in it. */
const OPTIONS_BY_CODE = {
  holidays_need_dates: ["holidays"],
  invalid_transform: ["transform"],
  irregular_timestamps: ["frequency"],
  missing_future_regressors: ["fill_future_regressors", "horizon"],
  too_short: ["type", "horizon"],
  ...Object.fromEntries(
    [
      "estimator_failed",
      "fit_failed",
      "negative_demand",
      "no_season",
      "not_positive",
      "regressors_not_supported",
      "time_limit",
    ].map((code) => [code, ["type"]]),
  ),
};

/** An error whose note has these buttons or links. */
export function offering(error, ...offers) {
  return Object.assign(error, { offers: [...(error.offers ?? []), ...offers.filter(Boolean)] });
}

/** For a promise's `catch`: throws its error on, with these buttons or links. */
export function rethrowOffering(...offers) {
  return (error) => {
    throw offering(error, ...offers);
  };
}

/** A button that gives a form's control a value, and sends the form. */
export function remedy(text, control, value) {
  return button(text, () => {
    control[control.type === "checkbox" ? "checked" : "value"] = value;
    control.dispatchEvent(new Event("input", { bubbles: true }));
    control.form.requestSubmit();
  });
}

function offersInForm({ message, code, errors = [] }, form) {
  const controlNamed = (name) => [...form.elements].find((control) => control.name === name);
  const located = errors.map(({ location }) => {
    const path = location.split(".");
    // A model's option that has no control of its own was typed as JSON.
    return path.findLast(controlNamed) ?? (path[0] === "model" && "others");
  });
  const names = new Set([...located, ...optionsIn(message), ...(OPTIONS_BY_CODE[code] ?? [])]);
  const controls = [...names]
    .map(controlNamed)
    .filter((control) => control?.name in LABELS && !control.disabled);
  const remedies = (control) =>
    (REMEDIES[control.name]?.(message) ?? [])
      .filter(([, value]) => value !== control.value)
      .map(([text, value]) => remedy(text, control, value));
  const change = (control) =>
    button(`Change “${LABELS[control.name]}”`, () => reveal(control), "quiet");
  // Where the buttons are not all that a control can hold, it is offered too.
  const isOpen = (control) =>
    !remedies(control).length || control.matches("input:not([type=checkbox])");
  return [...controls.flatMap(remedies), ...controls.filter(isOpen).map(change)];
}

function offersFor(error, form, retry) {
  const { status, code, offers = [] } = error;
  const again = retry && button("Try again", retry);
  const withKey = (reason) => async () => (await askForKey(reason)) && retry();
  if (code === "unauthorized") return button("Enter a key", withKey());
  if (code === "read_only_key") {
    return button(
      "Enter another key",
      withKey("This key can only read. Enter one that can write."),
    );
  }
  if (status === 429 || status >= 500) return [again, offers];
  const found = [...(form ? offersInForm(error, form) : []), ...offers];
  if (found.length) return found;
  if (form) {
    return button("Change the options", () =>
      reveal(form.querySelector("input, select, textarea")),
    );
  }
  const lists = [link("#/datasets", "See the datasets"), link("#/models", "See the models")];
  return [again, code === "not_found" && lists];
}

/** `form` holds the options that were refused, and `retry` repeats the request. */
export function refusal(error, { form, retry } = {}) {
  const text =
    error.code === "unauthorized" ? "This service needs a key." : inPlainWords(error.message);
  return note("error", text, offersFor(error, form, retry));
}
