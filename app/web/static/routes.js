// The console's own addresses, such as #/models/NAME/TAB?id=SERIES.

const ROUTE = /^#\/(datasets|models)(?:\/([A-Za-z0-9][\w.-]*)(?:\/(\w+))?)?(?:\?(.*))?$/;

export function currentRoute() {
  const [, section = "", name, tab, query] = ROUTE.exec(location.hash) ?? [];
  return { section, name, tab, query: Object.fromEntries(new URLSearchParams(query)) };
}

/** `path` with those values of `query` that are given. */
export function hashOf(path, query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  return search.size ? `#/${path}?${search}` : `#/${path}`;
}

/** Change the address's query without drawing the page again. */
export function remember(changes) {
  const path = location.hash.slice(2).split("?")[0];
  history.replaceState(null, "", hashOf(path, { ...currentRoute().query, ...changes }));
}

export function go(hash = location.hash) {
  if (location.hash === hash) dispatchEvent(new Event("hashchange"));
  else location.hash = hash;
}
