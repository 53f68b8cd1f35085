import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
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
def tab():
    """One for all the tests, since opening another costs more than most of them do."""
    if (program := shutil.which("chromium")) is None:
        give_up = pytest.fail if os.environ.get("REQUIRE_TEST_PROGRAMS") == "1" else pytest.skip
        give_up("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        # The locale writes 1,5 for 1.5, and the zone is not the server's.
        page, faults = browser.new_page(locale="de-DE", timezone_id="America/Denver"), []
        page.set_default_timeout(60_000)
        page.add_init_script(WATCH_REFUSALS)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line))
        page.on("dialog", lambda box: faults.append(box) if box.type == "alert" else box.accept())
        local = re.compile(r"data:|(blob:)?http://127\.0\.0\.1:")
        page.on("request", lambda request: local.match(request.url) or faults.append(request.url))
        yield page, faults


@pytest.fixture
def page(tab):
    """It must not crash, break its policy, run injected script, leave loopback or be a dead end."""
    page, faults = tab
    faults.clear()
    page.set_viewport_size({"width": 1000, "height": 700})
    page.emulate_media(color_scheme="light")
    yield page
    page.unroute_all()
    page.evaluate("() => location.protocol === 'http:' && sessionStorage.clear()")
    page.goto("about:blank")
    assert faults == []
