// The fan chart: a series' history, and its forecast with a band for each interval.

import { button, h } from "../dom.js";
import { numberFor } from "../format.js";

const colour = (name) => () => getComputedStyle(document.body).getPropertyValue(name);
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 6 });

const darkMode = matchMedia("(prefers-color-scheme: dark)");

/**
 * Holds a plot while it is on the page, and draws it anew when it returns or the colours change.
 */
class PlotArea extends HTMLElement {
  #sizes = new ResizeObserver(() => this.clientWidth && this.plot.setSize(this.#size()));
  #size = () => ({ width: this.clientWidth || 600, height: this.clientWidth < 500 ? 240 : 320 });
  #redraw = () => {
    this.disconnectedCallback();
    this.connectedCallback();
  };

  connectedCallback() {
    this.plot = this.draw(this.#size());
    this.#sizes.observe(this);
    darkMode.addEventListener("change", this.#redraw);
  }

  disconnectedCallback() {
    darkMode.removeEventListener("change", this.#redraw);
    this.#sizes.disconnect();
    this.plot.destroy();
  }
}
customElements.define("plot-area", PlotArea);

const widthOfLabels = (_, labels) =>
  12 + 8 * Math.max(3, ...(labels ?? []).map(({ length }) => length));

/** A time without an offset is drawn as UTC, so that the viewer's own zone never shifts it. */
function seconds(timestamp) {
  return Date.parse(/T[\d:.]+$/.test(timestamp) ? `${timestamp}Z` : timestamp) / 1000;
}

/** A row for each time. Actuals may have arrived since the forecast, so the two can overlap. */
function merged(series, forecast, origin) {
  const rows = new Map();
  const rowAt = (label) => rows.get(label) ?? rows.set(label, { label }).get(label);
  series.values.forEach((value, at) => (rowAt(series.timestamps?.[at] ?? at).actual = value));
  forecast?.point.forEach(
    (_, step) => (rowAt(forecast.timestamps?.[step] ?? origin + step).step = step),
  );
  for (const row of rows.values()) row.x = series.timestamps ? seconds(row.label) : row.label;
  return [...rows.values()].sort((a, b) => a.x - b.x);
}

/**
 * `origin` is the position of the first forecast point, which matters for a series without time.
 */
export function fanChart(series, forecast, { origin = series.values.length, threshold } = {}) {
  const rows = merged(series, forecast, origin);
  const intervals = (forecast?.intervals ?? []).toSorted((a, b) => b.level - a.level);
  const first = rows.findIndex((row) => row.step === 0);
  // The fan opens from the last actual.
  const ahead = (values) =>
    rows.map((row, at) => (at === first - 1 ? row.actual : values[row.step]) ?? null);
  const bounds = intervals.flatMap(({ upper, lower }) => [upper, lower]);
  const future = forecast ? [forecast.point, ...bounds].map(ahead) : [];
  const data = [rows.map((row) => row.x), rows.map((row) => row.actual ?? null), ...future];
  if (threshold != null) data.push(rows.map(() => threshold));

  const number = numberFor(forecast);
  const readout = h("div.readout", { "aria-live": "polite" });
  function describe(at) {
    const { label, actual, step } = rows[at ?? (forecast ? first : rows.length - 1)];
    const entry = (kind, name, text) => h(`span.key.${kind}`, `${name} `, h("b", text));
    const range = ({ lower, upper }) =>
      step == null ? "–" : `${number(lower[step])} to ${number(upper[step])}`;
    readout.replaceChildren(
      h("b", series.timestamps ? label : `Position ${label}`),
      entry("actual", "Actual", number(actual)),
      ...(forecast ? [entry("point", "Forecast", number(forecast.point[step]))] : []),
      ...intervals
        .toReversed()
        .map((interval) => entry("band", `${interval.level}%`, range(interval))),
    );
  }

  const axis = {
    stroke: colour("--muted"),
    ticks: { show: false },
    font: "12px system-ui, sans-serif",
  };
  const grid = { stroke: colour("--line"), width: 1 };
  const isAlone = (values, at) =>
    values[at] != null && values[at - 1] == null && values[at + 1] == null;
  // A value between two gaps has no line to be seen by.
  const lonePoints = (_, line) => [...data[line].keys()].filter((at) => isAlone(data[line], at));
  const line = (name, width) => ({
    stroke: colour(name),
    width,
    points: { show: false, filter: lonePoints, fill: colour(name) },
  });
  const area = h("plot-area.plot", {
    tabindex: 0,
    role: "img",
    "aria-label": `Chart of ${series.id}. The arrow keys read its values.`,
    onkeydown: moveCursor,
  });
  // Beside a long history, the forecast would be a sliver.
  const steps = forecast?.point.length;
  const recent = steps
    ? Math.max((innerWidth < 720 || steps > 24 ? 4 : 6) * steps, 48)
    : rows.length;
  const spanOfLast = (count) => ({
    min: rows.at(-Math.min(count, rows.length)).x,
    max: rows.at(-1).x,
  });
  const showLast = (count) => area.plot.batch(() => area.plot.setScale("x", spanOfLast(count)));

  area.draw = (size) =>
    new uPlot(
      {
        ...size,
        padding: [10, 14, 0, 0],
        legend: { show: false },
        cursor: { y: false, points: { size: (_, index) => (index <= (forecast ? 2 : 1) ? 7 : 0) } },
        tzDate: (time) => uPlot.tzDate(new Date(time * 1000), series.timezone ?? "Etc/UTC"),
        // uPlot's own labels, such as 3/4, mean another day in most of the world.
        fmtDate: (pattern) =>
          uPlot.fmtDate(pattern.replace("{M}/{D}", "{D} {MMM}").replace("/{YY}", " {YYYY}")),
        scales: {
          x: { time: Boolean(series.timestamps), ...(recent < rows.length && spanOfLast(recent)) },
        },
        axes: [
          { ...axis, grid: { show: false }, space: 60, size: 42 },
          {
            ...axis,
            grid,
            size: widthOfLabels,
            values: (_, ticks) => ticks.map((tick) => compact.format(tick)),
          },
        ],
        series: [
          {},
          line("--text", 1.5),
          ...(forecast ? [line("--accent", 2)] : []),
          ...bounds.map(() => ({ stroke: "transparent", points: { show: false } })),
          ...(threshold == null
            ? []
            : [{ stroke: colour("--bad"), dash: [6, 4], points: { show: false } }]),
        ],
        bands: intervals.map((_, at) => ({
          series: [3 + 2 * at, 4 + 2 * at],
          fill: colour("--band"),
        })),
        hooks: { setCursor: [({ cursor }) => describe(cursor.idx)] },
      },
      data,
      area,
    );

  function moveCursor(event) {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move) return;
    event.preventDefault();
    const { plot } = area;
    const at = Math.max(
      0,
      Math.min(rows.length - 1, (plot.cursor.idx ?? Math.max(first, 0)) + move),
    );
    if (rows[at].x < plot.scales.x.min || rows[at].x > plot.scales.x.max) showLast(rows.length);
    plot.setCursor({ left: plot.valToPos(rows[at].x, "x"), top: 1 });
  }

  const zoom = (text, count) => button(text, () => showLast(count), "quiet");
  describe();
  return h(
    "figure",
    readout,
    area,
    h(
      "figcaption",
      h("span.muted", "Drag to zoom"),
      recent < rows.length && zoom("Recent", recent),
      zoom("All", rows.length),
    ),
  );
}
