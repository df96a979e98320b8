import shutil
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from tests.support import DECIMA8


@contextmanager
def _serving(*arguments):
    with subprocess.Popen([DECIMA8, "serve", "--port", "0", *arguments], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """A server on the digits, with a cost table whose texts are markup."""
    costs = tmp_path_factory.mktemp("costs") / "mine.json"
    costs.write_text('{"version": 1, "name": "<b>mine</b>", "source": "<img src=x onerror=alert(1)>", "sop_pj": 2}')
    with _serving("--costs", costs) as url:
        yield url


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "Chromium is missing: install the package chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """It must end with no error on its console, and having asked for nothing but itself."""
    page, problems, requests = browser.new_page(), [], []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: requests.append(request.url))
    yield page
    assert problems == []
    assert {url for url in requests if not url.startswith("blob:")} == {page.url}
    page.close()
