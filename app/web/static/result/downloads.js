// Downloads of a whole table, and the command that gives the same.

import { send } from "../api.js";
import { curl } from "../curl.js";
import { button, card, disclosure, field, fill, h, muted, note, select } from "../dom.js";
import { counted } from "../format.js";
import { levelTitle } from "../forms/groups.js";
import { acting, load } from "../loading.js";

const FORMATS = { csv: "CSV", xlsx: "Excel", parquet: "Parquet" };
// Without it, Excel reads a CSV file's accents in the system's old encoding.
const BYTE_ORDER_MARK = "\ufeff";

export function saveFile(name, blob) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * `request()` gives the call's `path`, `query` and `form` as the page now stands, and may give the
 * count of `failed` series. `controls` is the form that it reads, and `groups()` gives the levels
 * to offer. `onRefusal` may add offers to an error and throw it on. The element has
 * `refresh(group)`, for when the options or the `group` on show have changed.
 */
export function downloadCard(
  title,
  name,
  request,
  { controls, groups = () => null, onRefusal } = {},
) {
  const [outcome, command, levelArea] = [h("div"), h("code"), h("div")];
  const level = () => levelArea.querySelector("select")?.value || undefined;
  const queryFor = (format, query) => ({ ...query, group: level(), format });

  async function download(format) {
    const { path, query, form, failed } = request();
    const reply = await send(form ? "POST" : "GET", path, { query: queryFor(format, query), form });
    const parts = [await reply.blob()];
    const stem = level() ? `${name}-${level()}` : name;
    saveFile(`${stem}.${format}`, new Blob(format === "csv" ? [BYTE_ORDER_MARK, ...parts] : parts));
    const count = Number(reply.headers.get("X-Failed-Series") ?? failed);
    return (
      count > 0 &&
      note(
        "warning",
        `${counted(count, "series has", "series have")} no forecast. The table marks each as failed.`,
      )
    );
  }

  function start(format) {
    if (outcome.hasAttribute("aria-busy") || controls?.reportValidity() === false) return;
    load(fill(outcome), () => download(format).catch(onRefusal), {
      waiting: "Preparing the table…",
      form: controls,
    });
  }

  function showCommand() {
    try {
      const { path, query, form } = request();
      fill(command, curl(path, { query: queryFor("csv", query), form }));
    } catch (error) {
      fill(command, `# ${error.message}`);
    }
  }

  let followed;
  function refresh(onShow) {
    const levels = Object.entries(groups() ?? {}).map(([group, by]) => [group, levelTitle(by)]);
    const wanted = onShow === followed ? level() : onShow;
    followed = onShow;
    const chosen = levels.find(([group]) => group === wanted)?.[0];
    fill(
      levelArea,
      levels.length > 0 &&
        field("Rows", select({ onchange: showCommand }, [["", "Each series"], ...levels], chosen)),
    );
    showCommand();
  }

  const copy = acting(outcome, () =>
    navigator.clipboard.writeText(command.textContent).then(() => muted("Copied.")),
  );
  const element = card(
    title,
    h(
      "div.row",
      levelArea,
      Object.entries(FORMATS).map(([format, text]) => button(text, () => start(format))),
    ),
    outcome,
    disclosure(
      "As a command",
      h("pre", { tabindex: 0 }, command),
      navigator.clipboard && button("Copy", copy, "quiet"),
    ),
  );
  refresh();
  return Object.assign(element, { refresh });
}
