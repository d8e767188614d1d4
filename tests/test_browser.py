"""Pages and the workbench in real Chromium."""

import re
import shutil
import signal
import subprocess
import sys

import pytest
from test_pictures import hostile

from reasoner import validate
from reasoner.api.workbench import Workbench

if not shutil.which("chromium"):
    pytest.skip("there is no chromium on PATH", allow_module_level=True)

from playwright.sync_api import expect, sync_playwright

from reasoner.web.server import serving

ATTACK = "<script>document.title=1</script><img src=x>"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture
def page(browser):
    """It must raise no error, break no security policy, and ask no other address for anything."""
    page, faults, asked = browser.new_page(viewport={"width": 1300, "height": 800}), [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: faults.append(line.text) if "status of 400" not in line.text else None)
    page.on("request", lambda request: asked.append(request.url))
    yield page
    page.close()
    assert faults == []
    assert [url for url in asked if not url.startswith(asked[0])] == []


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_sentence_opens_its_step_by_keyboard(page, taxi, write):
    page.goto("file://" + write("why.html", taxi.why(252).html()))
    premise = page.locator(".leaf", has_text="18.64")
    for _ in range(3):
        page.keyboard.press("Tab")
    expect(page.locator(":focus")).to_contain_text("Then comes delivering")
    page.keyboard.press("Enter")
    expect(page.locator("summary:focus")).to_contain_text("V(476)≥11.85")
    expect(page.locator("summary:focus")).to_be_in_viewport()
    expect(premise).to_be_hidden()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(premise).to_be_visible()


def test_pages_fit_narrow_and_wide_in_light_and_dark(page, taxi, write):
    for subject in (taxi.why(252, 3), hostile(ATTACK).why("a"), validate("V(s) >= vdist(s, l)")):
        page.goto("file://" + write("page.html", subject.html()))
        for button in page.locator("[data-unfold]").all():
            button.click()
        for width, scheme, bright in [(340, "dark", False), (1300, "light", True)]:
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(color_scheme=scheme)
            ground = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
            assert (int(re.search(r"\d+", ground)[0]) > 128, fits(page)) == (bright, True)
        assert page.locator("img").count() == 0
        assert page.title() == page.inner_text("h1")


def test_the_workbench_from_the_command_line(page):
    command = [sys.executable, "-m", "reasoner", "explore", "Taxi-v4", "--state", "252", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            page.goto(re.search(r"http\S+", process.stdout.readline())[0])
            explore(page)
            write_a_rule(page)
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[1], process.returncode) == ("", 0)


def explore(page):
    heading, state = page.locator("h1"), page.locator("#state")
    expect(heading).to_have_text("Why east?")
    page.click('[data-state="272"]')
    expect(heading).to_have_text("Why south?")
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(heading).to_have_text("Why pickup?")
    expect(page.locator(":focus")).to_have_attribute("data-state", "472")
    page.press("#step", "Enter")
    expect(page.locator("[name=passenger]")).to_have_value("aboard")
    page.press("#back", "Enter")
    expect(state).to_have_value("472")
    page.press('[data-action="1"]', "Space")
    expect(heading).to_have_text("Why not north?")
    page.fill("#question", "why east rather than west in state 252")
    page.keyboard.press("Enter")
    expect(heading).to_have_text("Why east rather than west?")
    expect(state).to_have_value("252")


def write_a_rule(page):
    page.locator("#draft").press_sequentially("V(s) >= vdist(s, l")
    expect(page.locator("#problem")).to_contain_text("never closed")
    page.keyboard.type(")")
    expect(page.get_by_label("The counterexample")).to_be_visible()
    expect(page.locator("#accept")).to_be_disabled()
    page.press('[data-formula*="when"]', "Enter")
    page.keyboard.type(' say "A trip to <b>{l}</b>."')
    expect(page.locator("#verdict .badge")).to_have_text("proved")
    expect(page.locator("#accept")).to_be_enabled()
    page.keyboard.press("Control+Enter")
    expect(page.locator(".cited")).to_contain_text("A trip to <b>delivering the passenger to Red</b>.")
    expect(page.locator(".cited")).to_be_visible()
    with page.expect_download() as saved:
        page.click("#save")
    assert validate(str(saved.value.path())).rule.written[-1] == 'say "A trip to <b>{l}</b>."'
    page.set_viewport_size({"width": 340, "height": 800})
    assert fits(page)


def test_names_stay_text_in_the_workbench(page):
    with serving(Workbench(hostile(ATTACK))) as (address, _):
        page.goto(address)
        expect(page.locator("h1")).to_have_text(f"Why {ATTACK}?")
        page.click("#step")
        expect(page.locator("#status")).to_contain_text(f"state {ATTACK}")
        page.press('.node[data-state="0"]', "Enter")
        expect(page.locator("#state")).to_have_value("a")
        assert (page.locator("img").count(), page.title()) == (0, "Reasoner workbench")
