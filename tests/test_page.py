"""Walks through the web page in Chromium, with markup in every text that comes from outside."""

import contextlib
import os
import shutil

import pytest
from harness import replies
from harness.folder import Folder
from harness.hub import new_inbox, new_router
from harness.messages import vxu
from harness.ports import free_port
from harness.readings import leave_readings
from harness.sites import Sites
from harness.waiting import wait_until
from harness.web import MARKUP, Site, busy_site

webdriver = pytest.importorskip("selenium.webdriver", reason="needs python3-selenium")


@pytest.fixture
def browser(tmp_path):
    driver = shutil.which("chromedriver")
    if not driver:
        pytest.skip("needs chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    for flag in ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                 "--disable-background-networking", "--disable-component-update", "--disable-sync",
                 f"--user-data-dir={tmp_path / 'profile'}", "--window-size=1280,900"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    service = webdriver.chrome.service.Service(driver, port=free_port())
    with webdriver.Chrome(options=options, service=service) as one:
        yield Page(one)


class Page:
    def __init__(self, driver):
        self.driver = driver

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((node) => node.textContent)",
            selector)

    def shows(self, selector, text):
        wait_until(lambda: any(text in each for each in self.texts(selector)))
        assert self.texts("main img") == []

    def press(self, text):
        self.shows("a, button", text)
        self.driver.find_element("xpath", f"(//a | //button)[. = '{text}']").click()

    def type(self, text):
        field = self.driver.find_element("css selector", "main input")
        field.clear()
        field.send_keys(text)

    def fits(self):
        return self.driver.execute_script("return document.body.scrollWidth <= innerWidth")


def test_a_walk_through_the_page(browser, scratch, authority):
    with busy_site(scratch, authority) as site:
        browser.driver.get(site.url)
        browser.shows("h1", "Sign in")
        browser.type("not-the-token\n")
        browser.shows("[role=alert]", "not the token")
        browser.type(site.token + "\n")
        browser.shows("td", "Retrying")
        browser.press("Sign out")
        browser.shows("h1", "Sign in")
        browser.driver.get(f"{site.url}#token={site.token}")
        browser.shows("td a", MARKUP)
        assert browser.driver.current_url == site.url

        browser.type("clinic")
        site.clinic.drop("later.hl7", vxu("LATER"))
        wait_until(lambda: browser.texts("td[data-heading=Accepted]") == ["2"])

        browser.driver.set_window_size(400, 800)
        browser.press(MARKUP)
        for text in [f"{MARKUP}.txt", f"{MARKUP}.rejected.hl7", "PID-7"]:
            browser.shows("td", text)
        browser.shows(".log", MARKUP)
        assert len(browser.texts("svg.chart")) == 2 and browser.fits()
        browser.press("Pause")
        site.clinic.wait_for_marker("smm-is-disabled")
        browser.shows("button", "Resume")

        browser.press("Search")
        browser.shows("h1", "Search")
        browser.type("BAD\n")
        browser.press("BAD")
        browser.shows(".field", MARKUP)
        [marked] = browser.texts("mark")
        assert marked.startswith("PID-7 error") and browser.fits()

        browser.press("Connections")
        browser.press("Test registry")
        browser.press("Skip…")
        browser.press("Cancel")
        browser.press("Skip…")
        assert "web page" not in site.offline.log
        browser.press("Skip the message")
        wait_until(lambda: len(site.offline.history) == 1)

        [complaint] = browser.driver.get_log("browser")
        assert "401" in complaint["message"]
    browser.shows("#warning", "smm does not answer")


def test_a_trail_leads_from_step_to_step(browser, smm, root, registry):
    registry.answer = lambda request: replies.reject(request, MARKUP)
    clinic = Folder(root / "clinic", registry)
    archive = new_inbox(root / "archive", registry)
    new_router(root / "relay", registry, "* -> ../clinic")
    hub = new_router(root / "hub", registry, "* -> ../archive, ../relay")
    hub.drop("entry.hl7", vxu("M1"))
    site = Site(root).start(smm)
    wait_until(lambda: clinic.history and archive.history)

    browser.driver.get(f"{site.url}#token={site.token}")
    browser.shows("td", "Inbox: 1 file for another program")
    browser.press("Search")
    browser.shows("h1", "Search")
    browser.type("entry.hl7\n")
    browser.shows("h2", "1 message")
    steps = ["Passed on", "Accepted", "Passed on", "Rejected"]
    assert browser.texts("td .badge") == steps

    browser.driver.find_element("css selector", ".depth-2 a").click()
    browser.shows(".note", MARKUP)
    browser.shows(".depth-2 [aria-current]", "M1")
    assert browser.texts("td .badge") == steps
    browser.press("M1")
    browser.shows("p.faint", "entry.hl7")
    assert browser.driver.get_log("browser") == []


def test_readings_are_a_table_for_each_topic(browser, smm, root, registry):
    leave_readings(smm, Folder(root / "ship", registry, {"Label": "Ship"}))
    site = Site(root).start(smm)
    browser.driver.get(f"{site.url}#token={site.token}")
    browser.press("Ship")
    browser.shows(".stack td", MARKUP)
    assert browser.texts(".stack h2") == ["By table", "By queue"]
    assert browser.texts(".stack td") == [
        "orders", "3 h ago", "in 4 h", "120", "45 s", MARKUP, "–", "–", "0", "–", 'a"b', "7"]
    browser.driver.set_window_size(400, 800)
    assert browser.fits() and browser.driver.get_log("browser") == []


def test_what_a_link_has_taken_reads_as_handed_over(browser, smm, scratch, new_registry):
    sites = Sites(smm, scratch, new_registry(listening=False))
    with contextlib.closing(sites.line):
        sites.receiver.start()
        site = Site(sites.sender.path.parent).start(smm)
        sites.sender.drop("a.hl7", vxu("M1"))
        wait_until(lambda: smm.run("find", "M1", sites.sender.path).stdout.startswith(
            "handed over, waiting for the outcome since "))
        browser.driver.get(f"{site.url}#token={site.token}")
        browser.press("Search")
        browser.shows("h1", "Search")
        browser.type("M1\n")
        browser.shows("td .badge", "Handed over, waiting for the outcome")
