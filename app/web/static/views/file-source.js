// A file's forecasts, as `levelView` asks for them.

import { call } from "../api.js";
import { pageOf } from "../loading.js";
import { LONGEST_GROUP_HISTORY, PAGE_SIZE } from "../result/levels.js";

// A larger file is too slow to forecast whole at each change, so only the series on show is
// forecast.
const MOST_FORECAST_WHOLE = 50;
const MOST_HISTORY_VALUES = 1_000_000;

/** `options()` gives the definition and the report options, as the page now stands. */
export function fileSource(upload, { series, series_count }, options) {
  const seriesById = new Map(series.map((item) => [item.id, item]));
  const isWhole = () => series_count <= MOST_FORECAST_WHOLE || Boolean(options().groups);
  let latest = {};

  /** Every series' and group's forecast. Looking at another of them repeats no work. */
  function wholeReply() {
    const fields = options();
    if (latest.key !== JSON.stringify(fields)) {
      latest.attempt?.abort();
      const attempt = new AbortController();
      const history =
        fields.groups &&
        Math.min(LONGEST_GROUP_HISTORY, Math.ceil(MOST_HISTORY_VALUES / series_count));
      const form = { ...upload, ...fields, include: "diagnostics", history };
      const reply = call("POST", "forecast/file", { form, signal: attempt.signal });
      const own = (latest = { key: JSON.stringify(fields), attempt, reply });
      reply.catch(() => delete own.key);
    }
    return latest.reply;
  }

  async function resultsAt(group) {
    const reply = await wholeReply();
    return group ? reply.groups[group] : reply.results;
  }

  async function seriesNamed(id, signal) {
    if (!seriesById.has(id)) {
      const reply = await call("POST", "read", { form: upload, query: { id }, signal });
      seriesById.set(id, reply.series[0]);
    }
    return seriesById.get(id);
  }

  async function one({ group, id }, signal) {
    if (isWhole()) {
      const result = (await resultsAt(group)).find((item) => id == null || item.id === id);
      return {
        series: group ? { id: result.id, ...result.history } : await seriesNamed(id, signal),
        result,
      };
    }
    const chosen = await seriesNamed(id, signal);
    const json = { series: [chosen], ...options(), include: ["diagnostics"] };
    return {
      series: chosen,
      result: (await call("POST", "forecast", { json, signal })).results[0],
    };
  }

  async function page({ group, where = {} }, cursor) {
    const matches = ({ attributes }) =>
      Object.entries(where).every(([name, text]) => (attributes?.[name] ?? "") === text);
    const { items, next } = pageOf((await resultsAt(group)).filter(matches), cursor, PAGE_SIZE);
    return { results: items, next };
  }

  return { one, page, isWhole };
}
