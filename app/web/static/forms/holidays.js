// Public holidays, by the names of a country and a region.

import { REGIONS } from "../choices.js";
import { field, fill, h, select } from "../dom.js";
import { choiceField } from "./fields.js";

const names = new Intl.DisplayNames("en", { type: "region" });
const byText = (a, b) => a[1].localeCompare(b[1], "en");
const COUNTRIES = Object.keys(REGIONS)
  .map((code) => [code, names.of(code)])
  .sort(byText);

/** `place` is a code such as US or DE-BY. */
export function holidayFields(place) {
  const [country, region] = place?.split("-") ?? [];
  const [countryField, regionArea] = [
    choiceField("holidays", [["", "None"], ...COUNTRIES], country),
    h("div"),
  ];

  function showRegions(code, chosen) {
    const regions = Object.entries(REGIONS[code] ?? {}).sort(byText);
    regionArea.hidden = !regions.length;
    fill(
      regionArea,
      field("Region", select({ name: "region" }, [["", "Whole country"], ...regions], chosen)),
    );
  }

  countryField.addEventListener("input", ({ target }) => showRegions(target.value));
  showRegions(country, region);
  return [countryField, regionArea];
}

export const placeOf = ({ holidays, region }) =>
  holidays && [holidays, region].filter(Boolean).join("-");
