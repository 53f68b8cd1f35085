// A made-up sales file for a first visit: daily units of two products in three stores.

const STORES = { Airport: 1.6, Harbour: 0.7, "High Street": 1 };
const PRODUCTS = { coffee: 120, tea: 70 };
const WEEKDAYS = [0.8, 0.9, 0.9, 0.95, 1, 1.2, 1.3]; // From Sunday.
const DAYS = 790;
const FIRST_DAY = Date.UTC(2023, 6, 17);
const DAY = 86_400_000;

export function sampleFile() {
  // Park and Miller's generator, so that every visitor gets the same file.
  let seed = 1;
  const random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
  const lines = ["date,store,product,units,promotion"];
  for (let day = 0; day < DAYS; day++) {
    const date = new Date(FIRST_DAY + day * DAY);
    const season = 1 + 0.15 * Math.cos((2 * Math.PI * (day - 160)) / 365.25);
    for (const [store, size] of Object.entries(STORES)) {
      for (const [at, [product, usual]] of Object.entries(PRODUCTS).entries()) {
        const promotion = Number((Math.floor(day / 7) + 4 * at) % 9 === 0);
        const expected =
          usual *
          size *
          WEEKDAYS[date.getUTCDay()] *
          season *
          (1 + day / 6000) *
          (1 + 0.35 * promotion);
        const units = Math.round(expected * (1 + 0.1 * (random() - random())));
        lines.push([date.toISOString().slice(0, 10), store, product, units, promotion].join(","));
      }
    }
  }
  return new File([lines.join("\n")], "sample-sales.csv", { type: "text/csv" });
}
