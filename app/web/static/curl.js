// A call as a shell command.

import { address, pairs } from "./api.js";
import { currentKey } from "./key.js";

function shellWord(text) {
  return /^[\w@=:/.,+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** It names the key's variable, never the key. */
export function curl(path, { query, form }) {
  const parts = [`curl ${shellWord(address(path, query).href)}`];
  if (currentKey()) parts.push('-H "Authorization: Bearer $FORECASTD_KEY"');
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
