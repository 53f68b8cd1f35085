// Calling the public API.

import { askForKey, currentKey } from "./key.js";

/**
 * Name and value pairs. Lists are repeated, objects become JSON, and absent values are left out.
 */
export function pairs(fields = {}) {
  const written = (value) => (value.constructor === Object ? JSON.stringify(value) : value);
  return Object.entries(fields).flatMap(([name, values]) =>
    [values]
      .flat()
      .filter((value) => value != null)
      .map((value) => [name, written(value)]),
  );
}

export function address(path, query) {
  const url = new URL(`v1/${path}`, document.baseURI);
  url.search = new URLSearchParams(pairs(query));
  return url;
}

/** The reply. A refusal is thrown, with the problem's `status`, `code` and `errors`. */
export async function send(method, path, options = {}) {
  const { query, json, form, signal } = options;
  const key = currentKey();
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  let body;
  if (json) {
    body = JSON.stringify(json);
    headers["Content-Type"] = "application/json";
  } else if (form) {
    body = new FormData();
    for (const [name, value] of pairs(form)) body.append(name, value);
  }
  const reply = await fetch(address(path, query), { method, headers, body, signal }).catch(() => {
    const also = form ? ", and that the file has not changed since it was chosen" : "";
    const message = `The service did not answer. Check that it is running${also}.`;
    throw Object.assign(new Error(message), { status: 503 });
  });
  if (reply.ok) return reply;
  if (reply.status === 401 && (key !== currentKey() || (await askForKey()))) {
    return send(method, path, options);
  }
  const { detail, code, errors } = await reply.json().catch(() => ({}));
  const message = detail ?? `The service answered ${reply.status} ${reply.statusText}.`;
  throw Object.assign(new Error(message), { status: reply.status, code, errors });
}

export async function call(method, path, options) {
  const reply = await send(method, path, options);
  return reply.status === 204 ? null : reply.json();
}

export const get = (path, query, signal) => call("GET", path, { query, signal });

/** The resource, or null if there is none. */
export function find(...request) {
  return get(...request).catch((error) =>
    error.code === "not_found" ? null : Promise.reject(error),
  );
}
