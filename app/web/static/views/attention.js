// The series that need a look: those that failed, fired an alert, got a warning or moved most.

import { get } from "../api.js";
import { card, disclosure, link, muted, table } from "../dom.js";
import { number } from "../format.js";
import { paged } from "../loading.js";
import { currentRoute, hashOf } from "../routes.js";
import { inPlainWords } from "../wording.js";
import { alertsCard } from "./alerts.js";
import { issuedRun, setbackNote, settingsLink } from "./issued.js";

const PAGE_SIZE = 10;

const signs = new Intl.NumberFormat("en", {
  signDisplay: "exceptZero",
  maximumSignificantDigits: 3,
});
const signed = (value, unit = "") => (value == null ? "–" : signs.format(value) + unit);
const inWords = (code) => code[0].toUpperCase() + code.slice(1).replaceAll("_", " ");

export async function attentionTab(model, { runs }) {
  const { name } = model;
  const issued = await issuedRun(name, runs);
  const setback = setbackNote(model, runs, issued);
  const chartLink = (id, group) =>
    link(hashOf(`models/${name}/forecast`, { id, group, run: currentRoute().query.run }), id);
  if (!issued) return [setback, alertsCard(name, chartLink)];

  const list = (filter, render) =>
    paged(
      (cursor, signal) =>
        get(
          `models/${name}/forecast`,
          { ...filter, run: issued.number, cursor, limit: PAGE_SIZE },
          signal,
        ),
      ({ results }) => render(results),
    );
  const messages = (filter, noticeOf) =>
    list(filter, (results) =>
      table(
        ["Series", "Why"],
        results.map((result) => [chartLink(result.id), inPlainWords(noticeOf(result).message)]),
      ),
    );

  function warningList([code, count]) {
    const element = disclosure(`${inWords(code)}: ${number(count)} series`);
    const show = () =>
      element.append(
        messages({ warning: code }, ({ warnings }) =>
          warnings.find((warning) => warning.code === code),
        ),
      );
    element.addEventListener("toggle", show, { once: true });
    return element;
  }

  function changesTable(results) {
    const moved = results.filter(({ refresh }) => refresh?.change?.absolute);
    if (!moved.length) return muted("No forecast has moved since the run before.");
    const row = ({ id, refresh: { change } }) => [
      chartLink(id),
      signed(change.absolute),
      signed(change.relative && 100 * change.relative, "%"),
      ...[change.new_data, change.regressors, change.model].map((part) => signed(part)),
    ];
    return table(
      ["Series", ">Change", ">Relative", ">From new data", ">From regressors", ">From the model"],
      moved.map(row),
    );
  }

  const warnings = Object.entries(issued.warnings);
  return [
    setback,
    issued.counts.failed > 0 &&
      card(
        `Failed in run ${issued.number}`,
        messages({ status: "failed" }, ({ error }) => error),
        settingsLink(name),
      ),
    card(
      "Warnings",
      warnings.length ? warnings.map(warningList) : muted("No series has a warning."),
    ),
    card("Largest changes since the run before", list({ sort: "change" }, changesTable)),
    alertsCard(name, chartLink),
  ];
}
