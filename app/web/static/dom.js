// Building pages. Text goes in only as text nodes and attributes, so that it can never be markup.

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** An element: h("a.button", {href, onclick}, "text", child). The attributes are optional. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

export const card = (title, ...children) => h("section.card", title && h("h2", title), children);
export const field = (label, control) => h("label", h("span", label), control);
export const muted = (...text) => h("p.muted", text);
export const badge = (status) => h("span.badge", { "data-status": status }, status);
export const disclosure = (title, ...children) => h("details", h("summary", title), children);
export const heading = (title, ...beside) => h("div.heading", h("h1", title), beside);

/** `choices` maps each value to its text. */
export function select(attributes, choices, chosen) {
  const entries = Array.isArray(choices) ? choices : Object.entries(choices);
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", attributes, entries.map(option));
}

export function facts(pairs) {
  const known = Object.entries(pairs).filter(([, value]) => value != null && value !== "");
  return h("dl.facts", known.map(([term, value]) => h("div", h("dt", term), h("dd", value))));
}

/** A title that starts with ">" is that of a column of numbers. */
export function table(titles, rows) {
  const cell = (tag, column, content) => h(titles[column][0] === ">" ? `${tag}.number` : tag, content);
  return h("div.scroll", { tabindex: 0 }, h("table",
    h("thead", h("tr", titles.map((title, column) => cell("th", column, title.replace(/^>/, ""))))),
    h("tbody", rows.map((row) => h("tr", row.map((content, column) => cell("td", column, [content]))))),
  ));
}

const digits = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 4 });
const whole = new Intl.NumberFormat(undefined, { maximumFractionDigits: 0 });

export function number(value) {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  return (size >= 1000 ? whole : digits).format(value);
}

export const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)}%`);
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

export function moment(time) {
  return time ? new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }) : "–";
}

export const errorNote = (error) => h("p.note.error", { role: "alert" }, error.message);

const attempts = new WeakMap();

/** Fill `area` with what `build` gives, or with its error in words. A newer call ends an older. */
export async function load(area, build, waiting = "Loading…") {
  attempts.get(area)?.abort();
  const attempt = new AbortController();
  attempts.set(area, attempt);
  area.setAttribute("aria-busy", "true");
  if (waiting && !area.hasChildNodes()) fill(area, h("p.muted.waiting", { role: "status" }, waiting));
  const content = await build(attempt.signal).catch(errorNote);
  if (attempt.signal.aborted) return;
  area.removeAttribute("aria-busy");
  fill(area, content);
}

/** An element that fills itself. */
export function loading(build, waiting) {
  const area = h("div.stack");
  load(area, build, waiting);
  return area;
}

/** A handler that runs `action` once at a time, and shows its outcome or error in `area`. */
export function acting(area, action, waiting = "Working…") {
  return (event) => {
    event.preventDefault();
    if (!area.hasAttribute("aria-busy")) load(fill(area), () => action(event), waiting);
  };
}

export function go(hash) {
  if (location.hash === hash) dispatchEvent(new Event("hashchange"));
  else location.hash = hash;
}

/** One page at a time, so that a long list costs no more than a short one. */
export function paged(fetchPage, render) {
  const area = h("div.stack");
  const cursors = [null];
  const show = async (turn) => {
    await load(area, async (signal) => {
      const page = await fetchPage(cursors.at(-1), signal);
      const button = (text, disabled, move) =>
        h("button", { type: "button", disabled, onclick: () => (move(), show(text)) }, text);
      return [render(page), (page.next || cursors.length > 1) && h("div.row.pager",
        button("Previous", cursors.length === 1, () => cursors.pop()),
        button("Next", !page.next, () => cursors.push(page.next)),
      )];
    });
    const buttons = turn ? [...area.querySelectorAll(".pager button:enabled")] : [];
    (buttons.find((button) => button.textContent === turn) ?? buttons[0])?.focus();
  };
  show();
  return Object.assign(area, { reload: () => show() });
}
