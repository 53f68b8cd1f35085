// Controls that several forms share. Each is named as its option is in the API.

import { call, find } from "../api.js";
import { button, checkbox, field, h, select } from "../dom.js";
import { acting } from "../loading.js";
import { offering, remedy, rethrowOffering } from "../refusals.js";
import { go } from "../routes.js";
import { LABELS } from "../wording.js";

export const textField = (name, value, attributes) =>
  field(LABELS[name], h("input", { name, value, ...attributes }));
export const choiceField = (name, choices, chosen) =>
  field(LABELS[name], select({ name }, choices, chosen));

export function numberField(name, value, attributes) {
  return field(
    LABELS[name],
    h("input.short", { name, value, type: "number", step: "any", ...attributes }),
  );
}

export const allowGapField = (checked) =>
  checkbox({ name: "allow_gap", value: "true", checked }, LABELS.allow_gap);
export const horizonField = (value) =>
  numberField("horizon", value, { min: 1, step: 1, required: true });

/** A form's named values, without the empty ones. */
export const givenIn = (form) =>
  Object.fromEntries([...new FormData(form)].filter(([, value]) => value));

/** The nearest thing to `text` that can be a name. It may be empty. */
export function nameFrom(text) {
  const unaccented = text.normalize("NFD").replace(/\p{M}/gu, "");
  return unaccented
    .replace(/[^\w.-]+/g, "-")
    .replace(/^[._-]+|-+$/g, "")
    .slice(0, 100);
}

export function nameField(value) {
  const pattern = "[A-Za-z0-9][A-Za-z0-9._\\-]{0,99}";
  return textField("name", value, {
    required: true,
    pattern,
    title: "Letters, digits, dots, dashes and underscores",
  });
}

/** The refusal of a form's name, which offers the next: sales-2 after sales, and so on. */
export function nameInUse(form) {
  const control = form.elements.namedItem("name");
  const [, stem, count = 1] = /^(.*?)(?:-(\d{1,3}))?$/.exec(control.value);
  const next = `${stem.slice(0, 95)}-${Number(count) + 1}`;
  const error = Object.assign(new Error(`The name “${control.value}” is in use.`), {
    errors: [{ location: "name" }],
  });
  return offering(error, remedy(`Call it ${next}`, control, next));
}

/** The form's name, if nothing in the `collection` has it. */
export async function freeName(form, collection) {
  const { name } = givenIn(form);
  if (await find(`${collection}/${name}`)) throw nameInUse(form);
  return name;
}

/** `offers` are for when something still depends on it. */
export function deleteButton(kind, name, consequence, outcome, ...offers) {
  const remove = async () => {
    if (!confirm(`Delete the ${kind} “${name}”? ${consequence}`)) return;
    await call("DELETE", `${kind}s/${name}`).catch(rethrowOffering(...offers));
    go(`#/${kind}s`);
  };
  return button("Delete", acting(outcome, remove), "danger");
}

/** A form whose every valid change calls `update`. The same values twice call it once. */
export function liveForm(selector, update, ...children) {
  const state = () => JSON.stringify([...new FormData(form)]);

  function send(event) {
    event.preventDefault();
    sent = state();
    update();
  }

  const form = h(
    selector,
    {
      onchange: (event) => state() !== sent && form.checkValidity() && send(event),
      onsubmit: send,
    },
    children,
  );
  let sent = state();
  return form;
}
