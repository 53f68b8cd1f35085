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
    else if (value != null && value !== false) {
      element.setAttribute(name, value === true ? "" : value);
    }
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
export const link = (href, ...text) => h("a", { href }, text);
export const badge = (status, text = status) => h("span.badge", { "data-status": status }, text);
export const disclosure = (title, ...children) => h("details", h("summary", title), children);
export const heading = (title, ...beside) => h("div.heading", h("h1", title), beside);

/** `style` is "", "primary", "quiet" or "danger". */
export function button(text, onclick, style = "") {
  return h(style ? `button.${style}` : "button", { type: "button", onclick }, text);
}

/** A coloured box with what the user can do about it. `tone` is "warning", "error" or "good". */
export function note(tone, text, ...actions) {
  return h(
    `div.note.${tone}`,
    h("p", { role: tone === "error" ? "alert" : "status" }, text),
    present(actions).length > 0 && h("div.row", actions),
  );
}

/** `choices` maps each value to its text. A `chosen` value that is not among them is added. */
export function select(attributes, choices, chosen) {
  const texts = new Map(Array.isArray(choices) ? choices : Object.entries(choices));
  if (chosen && !texts.has(chosen)) texts.set(chosen, chosen);
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", attributes, [...texts].map(option));
}

export function checkbox(attributes, text) {
  return h("label.check", h("input", { type: "checkbox", ...attributes }), text);
}

export function facts(pairs) {
  const known = Object.entries(pairs).filter(([, value]) => value != null && value !== "");
  return h(
    "dl.facts",
    known.map(([term, value]) => h("div", h("dt", term), h("dd", value))),
  );
}

/** A title that starts with ">" is that of a column of numbers. */
export function table(titles, rows) {
  const cell = (tag, column, content) =>
    h(titles[column][0] === ">" ? `${tag}.number` : tag, content);
  return h(
    "div.scroll",
    { tabindex: 0 },
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          titles.map((title, column) => cell("th", column, title.replace(/^>/, ""))),
        ),
      ),
      h(
        "tbody",
        rows.map((row) =>
          h(
            "tr",
            row.map((content, column) => cell("td", column, [content])),
          ),
        ),
      ),
    ),
  );
}

/** Move to a control, even if it is folded away. */
export function reveal(control) {
  for (let parent = control; parent; parent = parent.parentElement) {
    if (parent.matches("details")) parent.open = true;
  }
  (control.querySelector("input") ?? control).focus();
}
