"""Opens pages in headless Chromium."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webelement import WebElement

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1280,900""".split()


@dataclass(frozen=True)
class Browser:
    driver: webdriver.Chrome

    def open(self, path: Path, scheme: str = "light") -> None:
        """The page must load with no complaint, be it of a script or of the security policy."""
        assert path.exists()
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        self.driver.get(path.as_uri())
        self.settle()
        assert self.complaints() == []

    def settle(self) -> None:
        self.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")

    def complaints(self) -> list[str]:
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def evaluate(self, expression: str, *arguments: object) -> Any:
        return self.driver.execute_script(f"return {expression}", *arguments)

    def find(self, selector: str) -> WebElement:
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector: str) -> list[str]:
        return self.evaluate("[...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def text(self, selector: str) -> str:
        return self.texts(selector)[0]

    def press(self, *keys: str) -> None:
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def focused(self) -> str:
        return self.evaluate("document.activeElement.ariaLabel ?? document.activeElement.textContent")


def start() -> webdriver.Chrome:
    programs = [shutil.which(name) for name in ("chromium", "chromedriver")]
    assert all(programs), "chromium and chromedriver are not on PATH; see `make deps`"
    options = webdriver.ChromeOptions()
    options.binary_location = programs[0]
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    return webdriver.Chrome(service=Service(programs[1]), options=options)


@pytest.fixture(scope="session")
def driver() -> Iterator[webdriver.Chrome]:
    with start() as started:
        yield started


@pytest.fixture
def browser(driver: webdriver.Chrome) -> Iterator[Browser]:
    opened = Browser(driver)
    yield opened
    assert opened.complaints() == []
