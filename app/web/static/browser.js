// A searchable list of series, beside the one that is chosen.

import { find, get } from "./api.js";
import { field, fill, h, muted } from "./dom.js";
import { load, paged, pageOf } from "./loading.js";

const PAGE_SIZE = 15;

/** Pages of a dataset's ids. One that is exactly the search's text comes first. */
export function storedIds(dataset) {
  return async (search, cursor, signal) => {
    const [page, exact] = await Promise.all([
      get(`datasets/${dataset}/ids`, { search, cursor, limit: PAGE_SIZE }, signal),
      search && !cursor && find(`datasets/${dataset}/series`, { id: search }, signal),
    ]);
    return { ...page, items: [...(exact?.items ?? []), ...page.items.filter(({ id }) => !search || id !== search)] };
  };
}

/** The same, of entries that are at hand. */
export function listedIds(entries) {
  return async (search, cursor) => {
    const holding = entries.filter(({ id }) => id.toLowerCase().includes(search.toLowerCase()));
    return pageOf(holding.toSorted((a, b) => (b.id === search) - (a.id === search)), cursor, PAGE_SIZE);
  };
}

/**
 * A choice is `{id}`. `render(choice, signal)` shows one, and `onChoose` hears of the user's.
 * `form` holds the options that it is shown with. The element has `refresh`, to show it again.
 */
export async function seriesBrowser({ fetchIds, choice, onChoose, render, form, waiting }) {
  const opening = await fetchIds("", null);
  const [list, shown] = [h("div"), h("div.stack")];
  if (choice.id == null) choice = { id: opening.items[0].id };

  function refresh() {
    for (const entry of list.querySelectorAll(".ids button")) entry.ariaPressed = entry.value === choice.id;
    load(shown, (signal) => render(choice, signal), { form, waiting });
  }

  function choose(next) {
    onChoose((choice = next));
    refresh();
  }

  function search(text) {
    const entry = ({ id }) => h("button", {
      type: "button", value: id, "aria-pressed": String(id === choice.id), onclick: () => choose({ id }),
    }, id);
    fill(list, paged(
      async (cursor, signal) => (text || cursor ? fetchIds(text, cursor, signal) : opening),
      ({ items }) => (items.length ? h("div.ids", items.map(entry)) : muted("No id holds that text.")),
    ));
  }

  let typing;
  const oninput = ({ target }) => (clearTimeout(typing), (typing = setTimeout(search, 150, target.value)));
  const aside = h("aside.card", field("Find a series", h("input", { type: "search", oninput })), list);
  search("");
  refresh();
  const isAlone = opening.items.length === 1 && opening.items[0].id === choice.id;
  return Object.assign(isAlone ? h("div", shown) : h("div.browser", aside, shown), { refresh });
}
