// Where a dataset's data comes from: a connection that the operator has named.

import { call, find, get } from "../api.js";
import { badge, button, card, disclosure, field, fill, h, muted, note, table } from "../dom.js";
import { moment, number } from "../format.js";
import {
  allowGapField,
  choiceField,
  freeName,
  givenIn,
  nameField,
  textField,
} from "../forms/fields.js";
import { readingFields, readingOptionsOf } from "../forms/reading.js";
import { acting, paged } from "../loading.js";
import { go } from "../routes.js";
import { inPlainWords, LABELS } from "../wording.js";

const countOrDuration = (text) => (/^\d+$/.test(text) ? Number(text) : text);

function queryField(value, placeholder) {
  return field(
    LABELS.query,
    h("textarea", { name: "query", required: true, placeholder, spellcheck: "false" }, value),
  );
}

/** The fields of each kind of connection. */
const KINDS = {
  sql: ({ query }) => queryField(query, "SELECT day, store, units FROM sales WHERE day >= :since"),
  http: ({ path }) => textField("path", path, { required: true, placeholder: "exports/sales.csv" }),
  prometheus: ({ query, step, history }) => [
    queryField(query, "node_filesystem_avail_bytes"),
    h(
      "div.row",
      textField("step", step, { placeholder: "e.g. 1h" }),
      textField("history", history, { placeholder: "e.g. 30d" }),
    ),
  ],
};

/** Sets the source of `dataset`, or of a new one if that is null. */
function sourceForm(connections, dataset, source = {}) {
  const [outcome, kindFields] = [h("div"), h("div.stack")];
  const connection = choiceField(
    "connection",
    connections.map(({ name }) => [name, name]),
    source.connection,
  );

  function showKind() {
    const chosen = connections.find(({ name }) => name === connection.control.value);
    fill(kindFields, KINDS[chosen?.kind ?? "sql"](source));
  }

  async function save({ target }) {
    const { connection, query, path, step, history, lookback, allow_gap } = givenIn(target);
    const name = dataset ?? (await freeName(target, "datasets"));
    const spans = {
      step: countOrDuration(step),
      history: countOrDuration(history),
      lookback: countOrDuration(lookback),
    };
    const json = {
      connection,
      query,
      path,
      ...spans,
      allow_gap: Boolean(allow_gap),
      reading: readingOptionsOf(target),
    };
    await call("PUT", `datasets/${name}/source`, { json });
    go(`#/datasets/${name}`);
  }

  connection.addEventListener("input", showKind);
  showKind();
  return h(
    "form.stack",
    { onsubmit: acting(outcome, save, "Pulling…") },
    h(
      "div.row",
      !dataset && nameField(),
      connection,
      textField("lookback", source.lookback, { placeholder: "3 steps, or 7d" }),
    ),
    kindFields,
    disclosure("How to read it", readingFields(source.reading), allowGapField(source.allow_gap)),
    h("div.row", h("button", "Save and pull")),
    outcome,
  );
}

export async function newSourceCard() {
  const { sources } = await get("connections");
  return sources.length > 0 && card("Pull a dataset from a connection", sourceForm(sources, null));
}

export async function sourceCard(dataset) {
  const path = `datasets/${dataset}`;
  const [{ sources }, source] = await Promise.all([get("connections"), find(`${path}/source`)]);
  if (!source) {
    return (
      sources.length > 0 &&
      card(null, disclosure("Pull its data from a connection", sourceForm(sources, dataset)))
    );
  }

  const outcome = h("div");
  const row = (made) => [
    made.number,
    badge(made.status),
    moment(made.created_at),
    number(made.points_added),
    number(made.points_corrected),
    (made.error ? [made.error] : made.warnings)
      .map(({ message }) => inPlainWords(message))
      .join(" "),
  ];
  const pull = (scope) => call("POST", `${path}/pulls`, { query: { scope } }).then(() => go());
  const replace = () =>
    confirm("Replace the dataset's data with all that the source has now?") && pull("replace");
  const editor = disclosure("Change the source", sourceForm(sources, dataset, source));
  const error = source.latest_pull?.error;
  return card(
    null,
    h(
      "div.heading",
      h("h2", `Pulled from ${source.connection}`),
      button(
        "Pull now",
        acting(outcome, () => pull("recent"), "Pulling…"),
      ),
      button("Start afresh", acting(outcome, replace, "Pulling…")),
      button(
        "Stop pulling",
        acting(outcome, () => call("DELETE", `${path}/source`).then(() => go())),
        "danger",
      ),
    ),
    muted("Each run of a model pulls first."),
    outcome,
    error &&
      note(
        "error",
        `The last pull failed. ${inPlainWords(error.message)}`,
        button("Change the source", () => (editor.open = true)),
      ),
    paged(
      (cursor, signal) => get(`${path}/pulls`, { cursor, limit: 5 }, signal),
      ({ items }) =>
        table(["Pull", "Status", "Asked for", ">Added", ">Corrected", " "], items.map(row)),
    ),
    editor,
  );
}
