import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
# Throws as soon as any test meets a refusal that offers nothing, or that speaks in the API's words.
WATCH_REFUSALS = """new MutationObserver(() => {
  for (const note of document.querySelectorAll(".note.error")) {
    const isPlain = !/`|\\/v1\\/|%[a-zA-Z]|\\?\\w+=/.test(note.textContent);
    if (!(isPlain && note.querySelector("button, a"))) throw new Error(note.textContent);
  }
}).observe(document, { childList: true, subtree: true });"""

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    if (program := shutil.which("chromium")) is None:
        give_up = pytest.fail if os.environ.get("REQUIRE_TEST_PROGRAMS") == "1" else pytest.skip
        give_up("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser):
    """A page that must not crash, break its policy, run injected script, leave loopback
    or show a dead end.
    """
    # The locale writes 1,5 for 1.5, and the zone is not the server's.
    context, faults = browser.new_context(locale="de-DE", timezone_id="America/Denver"), []
    context.set_default_timeout(60_000)
    context.add_init_script(WATCH_REFUSALS)
    page = context.new_page()
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    page.on("dialog", lambda box: faults.append(box) if box.type == "alert" else box.accept())
    local = re.compile(r"data:|(blob:)?http://127\.0\.0\.1:")
    page.on("request", lambda request: local.match(request.url) or faults.append(request.url))
    yield page
    context.close()
    assert faults == []
