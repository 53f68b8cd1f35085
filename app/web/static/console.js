// Shows the page that the address names.

import { load } from "./loading.js";
import { currentRoute } from "./routes.js";
import { datasetView } from "./views/dataset.js";
import { fileView } from "./views/file.js";
import { datasetsView, modelsView } from "./views/lists.js";
import { modelView } from "./views/model.js";

const main = document.querySelector("main");
const VIEWS = { datasets: [datasetsView, datasetView], models: [modelsView, modelView] };

async function show(event) {
  const { section, name, tab } = currentRoute();
  const view = VIEWS[section]?.[name ? 1 : 0] ?? fileView;
  document.title = [name ?? section, "forecastd"].filter(Boolean).join(" · ");
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  }
  await load(main, () => view(name, tab));
  if (event) (main.querySelector(".tabs [aria-current]") ?? main).focus({ preventScroll: true });
  if (event && !tab) scrollTo(0, 0);
}

addEventListener("hashchange", show);
show();
