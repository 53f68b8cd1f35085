"""Swagger UI, in a real browser."""

from playwright.sync_api import expect

from tests.web.driving import button


def test_swagger_ui_runs_its_first_example_offline(page, server):
    for path in ("/", "/docs"):
        policy = server.client.get(path).headers["content-security-policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy
    page.goto(f"{server.url}/docs")
    page.locator(".opblock-summary").first.click()
    button(page, "Execute").click()
    expect(page.locator(".live-responses-table tbody .response-col_status")).to_have_text("200")
