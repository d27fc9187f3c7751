"""Stock Firefox through Selenium. Playwright drives only its own build, or one newer than Debian's."""

import os
import shutil
from contextlib import contextmanager
from unittest.mock import patch

import pytest

# It looks up no name and uses no proxy. Under geckodriver, updates and telemetry are off already.
_QUIET = {"network.dns.disabled": True, "network.proxy.type": 0, "network.trr.mode": 5}
_LOCAL = {
    "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1",  # Firefox ends rather than connect to another machine
    "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1",  # a release then obeys geckodriver's setting to fetch none
    "SE_OFFLINE": "true",
    "SE_AVOID_STATS": "true",
    "no_proxy": "localhost,127.0.0.1",
}


class FirefoxTab:
    """The few methods of Playwright's `Page` that the tests of playback need."""

    def __init__(self, driver):
        self._driver = driver

    def goto(self, address):
        self._driver.get(address)

    def click(self, selector):
        self._driver.find_element("css selector", selector).click()

    def evaluate(self, function, argument=None):
        return self._driver.execute_script(f"return ({function})(arguments[0])", argument)


@contextmanager
def firefox_tab(studio):
    program, geckodriver = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    if not (program and geckodriver):
        pytest.skip("needs Firefox and geckodriver on PATH")
    from selenium.webdriver import Firefox, FirefoxOptions, FirefoxService

    options = FirefoxOptions()
    options.binary_location = program
    for argument in ("--headless", "--width=1366", "--height=860"):
        options.add_argument(argument)
    for preference in _QUIET.items():
        options.set_preference(*preference)
    with patch.dict(os.environ, _LOCAL), Firefox(options, FirefoxService(geckodriver)) as driver:
        driver.get(f"{studio.address}?token={studio.token}#datasets")
        yield FirefoxTab(driver)
