// Calling the public API.

import { h } from "./dom.js";

const KEY = "forecastd-key";
const dialog = document.getElementById("key-dialog");
const forget = document.getElementById("forget-key");
let asking = null;

forget.hidden = !sessionStorage.getItem(KEY);
forget.addEventListener("click", () => {
  sessionStorage.removeItem(KEY);
  location.reload();
});

/** Whether a key was given. Calls that are refused together share one question. */
function askForKey() {
  return (asking ??= new Promise((resolve) => {
    const input = dialog.querySelector("input");
    document.getElementById("key-reason").textContent = sessionStorage.getItem(KEY)
      ? "That key was not accepted. Try another."
      : "Ask whoever runs it for one. It is kept only until this tab is closed.";
    dialog.onclose = () => {
      if (dialog.returnValue) sessionStorage.setItem(KEY, input.value.trim());
      forget.hidden = !sessionStorage.getItem(KEY);
      input.value = "";
      asking = null;
      resolve(Boolean(dialog.returnValue));
    };
    dialog.returnValue = "";
    dialog.showModal();
  }));
}

/** Name and value pairs, with lists repeated and empty values left out. */
function pairs(fields = {}) {
  return Object.entries(fields).flatMap(([name, values]) =>
    [values].flat().filter((value) => value != null).map((value) => [name, value]));
}

function address(path, query) {
  const url = new URL(`v1/${path}`, document.baseURI);
  url.search = new URLSearchParams(pairs(query));
  return url;
}

async function send(method, path, options = {}) {
  const { query, json, form, signal } = options;
  const key = sessionStorage.getItem(KEY);
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  let body;
  if (json) [body, headers["Content-Type"]] = [JSON.stringify(json), "application/json"];
  if (form) body = pairs(form).reduce((data, pair) => (data.append(...pair), data), new FormData());
  const reply = await fetch(address(path, query), { method, headers, body, signal }).catch(() => {
    const also = form ? ", and that the file has not changed since it was chosen" : "";
    throw new Error(`The service did not answer. Check that it is running${also}.`);
  });
  if (reply.ok) return reply;
  if (reply.status === 401 && (key !== sessionStorage.getItem(KEY) || (await askForKey()))) {
    return send(method, path, options);
  }
  const problem = await reply.json().catch(() => ({}));
  const message = problem.detail ?? `The service answered ${reply.status} ${reply.statusText}.`;
  throw Object.assign(new Error(message), { code: problem.code });
}

export async function call(method, path, options) {
  const reply = await send(method, path, options);
  return reply.status === 204 ? null : reply.json();
}

export const get = (path, query, signal) => call("GET", path, { query, signal });

/** The resource, or null if there is none. */
export function find(path) {
  return get(path).catch((error) => (error.code === "not_found" ? null : Promise.reject(error)));
}

export async function download(name, method, path, options) {
  const href = URL.createObjectURL(await (await send(method, path, options)).blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function shellWord(text) {
  return /^[\w@=:/.,+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** The same call as a shell command. It names the key's variable, never the key. */
export function curl(path, { query, form }) {
  const parts = [`curl ${shellWord(address(path, query).href)}`];
  if (sessionStorage.getItem(KEY)) parts.push('-H "Authorization: Bearer $FORECASTD_KEY"');
  for (const [name, value] of pairs(form)) {
    // -F gives a meaning to @, <, commas and semicolons, so it is kept for the file alone.
    if (value instanceof File) {
      const plain = /^\w[\w.-]*$/.test(value.name);
      const file = plain ? value.name : `"./${value.name.replace(/["\\]/g, "\\$&")}"`;
      parts.push(`-F ${shellWord(`${name}=@${file}`)}`);
    } else {
      parts.push(`--form-string ${shellWord(`${name}=${value}`)}`);
    }
  }
  return parts.join(" \\\n  ");
}
