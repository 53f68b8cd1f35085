// Parts of a page that wait for the service.

import { fill, h } from "./dom.js";
import { refusal } from "./refusals.js";

const attempts = new WeakMap();

/**
 * Fill `area` with what `build` gives, or with its refusal. A newer call ends an older.
 * `form` holds the options that a refusal may be about.
 */
export async function load(area, build, { waiting = "Loading…", form } = {}) {
  attempts.get(area)?.abort();
  const attempt = new AbortController();
  attempts.set(area, attempt);
  area.setAttribute("aria-busy", "true");
  if (!area.hasChildNodes()) fill(area, h("p.muted.waiting", { role: "status" }, waiting));
  const retry = () => load(area, build, { waiting, form });
  const content = await build(attempt.signal).catch((error) => refusal(error, { form, retry }));
  if (attempt.signal.aborted) return;
  area.removeAttribute("aria-busy");
  fill(area, content);
}

/** An element that fills itself. */
export function loading(build, options) {
  const area = h("div.stack");
  load(area, build, options);
  return area;
}

/** A handler that runs `action` once at a time, and shows its outcome or refusal in `area`. */
export function acting(area, action, waiting = "Working…") {
  return (event) => {
    event.preventDefault();
    const isSecondClick = event.detail > 1;
    if (isSecondClick || area.hasAttribute("aria-busy")) return;
    const form = event.type === "submit" ? event.target : undefined;
    load(fill(area), async () => action(event), { waiting, form });
  };
}

/** One page at a time, so that a long list costs no more than a short one. */
export function paged(fetchPage, render) {
  const area = h("div.stack");
  const cursors = [null];
  const show = async (turn) => {
    await load(area, async (signal) => {
      const page = await fetchPage(cursors.at(-1), signal);
      const turning = (text, disabled, move) => {
        const onclick = () => {
          move();
          show(text);
        };
        return h("button", { type: "button", disabled, onclick }, text);
      };
      return [
        render(page),
        (page.next || cursors.length > 1) &&
          h(
            "div.row.pager",
            turning("Previous", cursors.length === 1, () => cursors.pop()),
            turning("Next", !page.next, () => cursors.push(page.next)),
          ),
      ];
    });
    const buttons = turn ? [...area.querySelectorAll(".pager button:enabled")] : [];
    (buttons.find(({ textContent }) => textContent === turn) ?? buttons[0])?.focus();
  };
  show();
  return Object.assign(area, { reload: () => show() });
}

/** A page of a list that is already at hand, shaped like the API's. */
export function pageOf(items, cursor, limit) {
  const end = (cursor ?? 0) + limit;
  return { items: items.slice(cursor ?? 0, end), next: end < items.length ? end : null };
}

const POLL_MILLISECONDS = { busy: 700, idle: 3000 };

/**
 * Call `onChange` whenever `fetchState` gives something new, for as long as `element` is on the
 * page. It returns a function that looks at once.
 */
export function watch(element, state, { fetchState, isBusy, onChange }) {
  let timer;
  const wait = () => {
    clearTimeout(timer);
    timer = setTimeout(look, POLL_MILLISECONDS[isBusy(state) ? "busy" : "idle"]);
  };

  async function look() {
    if (!element.isConnected) return;
    try {
      const [before, now] = [state, document.hidden ? state : await fetchState()];
      state = now;
      if (JSON.stringify(now) !== JSON.stringify(before)) onChange(now, before);
    } catch (error) {
      // The service may come back. Anything else needs the user.
      if (error.status < 500 && error.status !== 429) {
        fill(element, refusal(error, { retry: () => location.reload() }));
        return;
      }
    }
    wait();
  }

  wait();
  return look;
}
