// The user's key, which is kept until the tab is closed.

const KEY = "forecastd-key";
const dialog = document.getElementById("key-dialog");
const forget = document.getElementById("forget-key");
let asking = null;

export const currentKey = () => sessionStorage.getItem(KEY);

forget.hidden = !currentKey();
forget.addEventListener("click", () => {
  sessionStorage.removeItem(KEY);
  location.reload();
});

/** Whether a key was given. Calls that are refused together share one question. */
export function askForKey(reason) {
  return (asking ??= new Promise((resolve) => {
    const input = dialog.querySelector("input");
    document.getElementById("key-reason").textContent =
      reason ??
      (currentKey()
        ? "That key was not accepted. Try another."
        : "Ask whoever runs it for one. It is kept only until this tab is closed.");
    dialog.onclose = () => {
      if (dialog.returnValue) sessionStorage.setItem(KEY, input.value.trim());
      forget.hidden = !currentKey();
      input.value = "";
      asking = null;
      resolve(Boolean(dialog.returnValue));
    };
    dialog.returnValue = "";
    dialog.showModal();
  }));
}
