"""What headless Chromium makes of a page."""

import json
import os
import shutil
from contextlib import contextmanager

import pytest
from selenium import webdriver

_FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
_FLAGS += " --disable-component-update --disable-sync"


@contextmanager
def chromium():
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (browser and driver):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("install chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    for flag in _FLAGS.split() + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"performance": "ALL", "browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield session


def visit(session, page):
    """All that the page asks for beside itself and its data URLs, even if that is then blocked."""
    session.get("about:blank")
    session.get_log("performance")
    session.get(page.as_uri())
    events = [json.loads(entry["message"])["message"] for entry in session.get_log("performance")]
    asked = [each["params"]["request"]["url"] for each in events if each["method"] == "Network.requestWillBeSent"]
    assert page.as_uri() in asked
    return [url for url in asked if url != page.as_uri() and not url.startswith("data:")]
