"""The studio as a person uses it, in a real browser."""

import re
import shutil
import socket
from pathlib import Path
from threading import Thread

import pytest
import simions
import uvicorn
from playwright.sync_api import expect, sync_playwright

from sparring.core import documents
from sparring.studio.routes import make_app

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(BROWSER is None, reason="there is no Chromium on the PATH")
FOLDER = Path("mes réseaux d'été")
PATIENCE = 90_000  # milliseconds
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def address(caplog, capfd):
    """Of a studio that this process serves, in a folder with spaces and accents in its name."""
    FOLDER.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        config = uvicorn.Config(make_app(FOLDER, port), log_config=None, timeout_graceful_shutdown=30)
        server = uvicorn.Server(config)
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{port}/"
        server.should_exit = True
        thread.join()
    assert not [record for record in caplog.get_records("call") if record.exc_info]
    assert "Traceback" not in capfd.readouterr().err


@pytest.fixture
def page(browser, address):
    errors = []
    with browser.new_page(viewport={"width": 1360, "height": 860}) as page:
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        yield page
    assert not errors


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def box(page, name):
    return page.locator(".box", has=page.locator("strong").get_by_text(name, exact=True))


def setting(page, name):
    return page.locator("label", has=page.get_by_text(name, exact=True)).locator("input, select")


def drag(page, start, end):
    start.hover()  # waits until the graph has come to rest
    page.mouse.down()
    bounds = end.bounding_box()
    page.mouse.move(bounds["x"] + bounds["width"] / 2, bounds["y"] + bounds["height"] / 2, steps=20)
    page.mouse.up()


def save(page, name):
    page.get_by_label("File name").fill(name)
    with page.expect_response(re.compile("api/save")):
        page.keyboard.press("Control+s")
    expect(page.get_by_text("Unsaved changes")).to_be_hidden()
    return documents.read(FOLDER / name)


def test_a_residual_network_is_drawn_saved_trained_stopped_resumed_and_filmed(page):
    for link in ("dense", "dense", "merge"):
        press(page, link)
    setting(page, "mode").select_option("add")
    drag(page, box(page, "dense1").locator(".source"), box(page, "merge1").locator(".target"))
    box(page, "dense2").click()
    setting(page, "units").fill("32")
    expect(box(page, "merge1")).to_contain_text("(32,) from 'dense2' and (64,) from 'dense1'")
    press(page, "Undo")
    expect(page.get_by_role("status")).to_contain_text("4,480 weights")
    hidden = {"type": "dense", "units": 64, "activation": "relu"}
    assert save(page, "mine.yaml")["chains"] == {
        "dense1": {"from": "observation", "links": [hidden]},
        "merge1": {"from": "dense1", "links": [hidden, {"type": "merge", "mode": "add", "with": ["dense1"]}]},
    }

    press(page, "Train…")
    setting(page, "algorithm").select_option("ppo")
    setting(page, "steps").fill("100000")
    press(page, "Start")
    curve = page.get_by_role("img", name="Score in training")
    expect(curve).to_have_accessible_name(re.compile(r": [1-9]\d* points"))
    press(page, "Stop")
    expect(page.locator(".state")).to_have_text("stopped")
    run = "runs/CartPole-v1-ppo-seed0"
    stopped_at = len((FOLDER / run / "metrics.csv").read_text().splitlines())
    press(page, "Resume")
    later = "|".join(map(str, range(stopped_at + 4, 101)))
    expect(curve).to_have_accessible_name(re.compile(rf": ({later}) points"))
    press(page, "Stop")
    scores = page.request.get(f"{page.url}api/run?path={run}").json()["metrics"]["train_score"]
    assert max(filter(None, scores)) > 3 * scores[0]
    expect(page.locator("pre")).to_contain_text("name: mine")
    press(page, "Film an episode")
    expect(page.locator("video")).to_have_js_property("videoWidth", 600)


def test_links_are_added_reordered_connected_and_deleted_by_keyboard_and_by_mouse(page):
    def types():
        return [link["type"] for link in save(page, "net.yaml")["links"]]

    for link in ("dense", "layer norm", "dropout"):
        page.get_by_role("button", name=link, exact=True).press("Enter")
    page.keyboard.press("Alt+ArrowUp")
    assert types() == ["dense", "dropout", "layer_norm"]
    for key in ("Escape", "ArrowUp", "Delete"):
        page.keyboard.press(key)
    assert types() == ["dropout", "layer_norm"]
    for key in ("Escape", "Control+z"):
        page.keyboard.press(key)
    drag(page, box(page, "dense1"), box(page, "layer_norm1"))
    page.get_by_role("button", name="scale", exact=True).drag_to(box(page, "dropout1"))
    assert types() == ["dropout", "scale", "layer_norm", "dense"]
    setting(page, "takes").select_option(label="dense1")
    expect(box(page, "scale1")).to_contain_text("form a cycle")


def test_a_skip_stays_where_it_is_while_the_links_that_it_passes_are_reordered(page):
    press(page, "Open…")
    page.get_by_role("button", name="residual A dense").click()
    expect(box(page, "stem")).to_contain_text("128")
    before = save(page, "net.yaml")
    box(page, "layer_norm1").click()
    for key in ("Alt+ArrowUp", "Alt+ArrowDown"):
        page.keyboard.press(key)
    assert save(page, "net.yaml") == before
    drag(page, box(page, "dense1"), box(page, "stem"))
    links = save(page, "net.yaml")["chains"]["block"]["links"]
    assert [link["type"] for link in links[:3]] == ["dense", "layer_norm", "dense"]
    assert links[3]["with"] == ["stem"]


def test_names_stay_text_and_unsaved_work_is_asked_about(page):
    name, questions = "<img src=x onerror=alert(1)>", []
    page.on("dialog", lambda dialog: (questions.append(dialog.type), dialog.dismiss()))
    press(page, "dense")
    setting(page, "name").fill(name)
    press(page, "New")
    page.locator("[type=file]").set_input_files(
        {"name": "old.simion.exp", "mimeType": "", "buffer": simions.DDPG.encode()}
    )
    with page.expect_event("dialog"):
        press(page, "Open old-critic.yaml")
    with page.expect_event("dialog"):
        page.evaluate("location.reload()")
    expect(box(page, name)).to_be_visible()
    assert questions == ["confirm", "confirm", "beforeunload"]

    assert save(page, "kept.yaml")["links"][0]["name"] == name
    press(page, "Open…")
    press(page, "old-critic.yaml")
    page.get_by_label("Game").fill("")
    expect(page.get_by_role("status")).to_contain_text("1,185 weights")
