// Shows the page that the address names: #/, #/datasets/NAME or #/models/NAME/TAB?id=SERIES.

import { load } from "./dom.js";
import { datasetsView, datasetView } from "./views/datasets.js";
import { fileView } from "./views/file.js";
import { modelsView, modelView } from "./views/models.js";

const main = document.querySelector("main");
const ROUTE = /^#\/(datasets|models)(?:\/([A-Za-z0-9][\w.-]*)(?:\/(\w+))?)?(?:\?(.*))?$/;
const VIEWS = { datasets: [datasetsView, datasetView], models: [modelsView, modelView] };

async function show(event) {
  const [, section = "", name, tab, query] = ROUTE.exec(location.hash) ?? [];
  const view = VIEWS[section]?.[name ? 1 : 0] ?? fileView;
  document.title = [name ?? section, "forecastd"].filter(Boolean).join(" · ");
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  }
  await load(main, () => view(name, new URLSearchParams(query), tab));
  if (event) (main.querySelector(".tabs [aria-current]") ?? main).focus({ preventScroll: true });
  if (event && !tab) scrollTo(0, 0);
}

addEventListener("hashchange", show);
show();
