// A searchable list of series, beside the one that is chosen.

import { find, get } from "./api.js";
import { badge, field, fill, h, muted } from "./dom.js";
import { levelTitle } from "./forms/groups.js";
import { load, paged, pageOf } from "./loading.js";

const PAGE_SIZE = 15;

/** Pages of a dataset's ids. One that is exactly the search's text comes first. */
export function storedIds(dataset) {
  return async (search, cursor, signal) => {
    const [page, exact] = await Promise.all([
      get(`datasets/${dataset}/ids`, { search, cursor, limit: PAGE_SIZE }, signal),
      search && !cursor && find(`datasets/${dataset}/series`, { id: search }, signal),
    ]);
    return {
      ...page,
      items: [...(exact?.items ?? []), ...page.items.filter(({ id }) => !search || id !== search)],
    };
  };
}

/** The same, of entries that are at hand. */
export function listedIds(entries) {
  return async (search, cursor) => {
    const holding = entries.filter(({ id }) => id.toLowerCase().includes(search.toLowerCase()));
    return pageOf(
      holding.toSorted((a, b) => (b.id === search) - (a.id === search)),
      cursor,
      PAGE_SIZE,
    );
  };
}

/**
 * A choice is a series' `id`, or a `group` with or without the `id` of one of its members.
 * `render(choice, choose, signal)` shows one, and `onChoose` hears of the user's. `groups()` gives
 * the levels to offer, and `form` holds the options that a choice is shown with. The element has
 * `refresh`, to show the choice again.
 */
export async function seriesBrowser({
  fetchIds,
  groups = () => null,
  choice,
  usualId,
  onChoose,
  render,
  form,
  waiting,
}) {
  const opening = await fetchIds("", null);
  const [levelList, list, shown] = [h("div.ids.levels"), h("div"), h("div.stack")];
  const usual = { id: usualId ?? opening.items[0].id };
  let known = choice.group || choice.id != null ? groups() : null;

  function entry(text, target) {
    const key = target.group ? `group ${target.group}` : `id ${target.id}`;
    return h(
      "button",
      {
        type: "button",
        value: key,
        "aria-pressed": String(key === chosenKey()),
        onclick: () => choose(target),
      },
      text,
    );
  }

  const chosenKey = () => (choice.group ? `group ${choice.group}` : `id ${choice.id}`);

  function refresh() {
    const levels = groups() ?? {};
    // A level that has just been asked for is shown at once.
    const added = Object.keys(levels).find((name) => !Object.hasOwn(known ?? {}, name));
    const isShowable = choice.group ? Object.hasOwn(levels, choice.group) : choice.id != null;
    if (added || !isShowable) choice = added ? { group: added } : usual;
    known = levels;
    fill(
      levelList,
      Object.entries(levels).map(([group, by]) => entry(levelTitle(by), { group })),
    );
    for (const button of list.querySelectorAll(".ids button")) {
      button.ariaPressed = button.value === chosenKey();
    }
    load(shown, (signal) => render(choice, choose, signal), { form, waiting });
  }

  function choose({ group, id }) {
    choice = { group, id };
    onChoose(choice);
    refresh();
  }

  function search(text) {
    fill(
      list,
      paged(
        async (cursor, signal) => (text || cursor ? fetchIds(text, cursor, signal) : opening),
        ({ items }) =>
          items.length
            ? h(
                "div.ids",
                items.map(({ id, ended }) => entry([id, ended && [" ", badge("ended")]], { id })),
              )
            : muted("No id holds that text."),
      ),
    );
  }

  let typing;
  const oninput = ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(search, 150, target.value);
  };
  const aside = h(
    "aside.card",
    levelList,
    field("Find a series", h("input", { type: "search", oninput })),
    list,
  );
  refresh();
  search("");
  const isAlone = opening.items.length === 1 && opening.items[0].id === choice.id;
  return Object.assign(isAlone ? h("div", shown) : h("div.browser", aside, shown), { refresh });
}
