"""The studio's routes, without a browser."""

import re
import socket
import sys
import time
from hashlib import sha256
from pathlib import Path

import httpx2
import pytest
from fastapi.testclient import TestClient
from gymnasium.spaces import Box
from tools import TESTS, finish, rows, start

import sparring
from sparring.games.crafter.env import CrafterDiamond
from sparring.games.hanabi.rules import Rules
from sparring.networks.description import NETWORKS, Network
from sparring.networks.plan import Plan
from sparring.studio.routes import PAGE, make_app
from sparring.studio.server import serve


@pytest.fixture
def client():
    Path("studio").mkdir()
    with TestClient(make_app(Path("studio"), 8765), base_url="http://127.0.0.1:8765/api") as client:
        yield client


def box(name, type, *sources, **settings):
    return {"id": name, "name": name, "type": type, "sources": sources, "settings": settings}


EYE = box("observation", "input")
SMALL = {"boxes": [EYE, box("dense1", "dense", "observation", units=8)]}


def test_the_built_page_is_that_of_its_sources():
    folder = TESTS.parent / "studio"
    names = sorted(["package-lock.json", *(f"src/{path.name}" for path in (folder / "src").iterdir())])
    digest = sha256("".join((folder / name).read_text("utf-8") for name in names).encode()).hexdigest()
    assert digest in (PAGE / "studio.js").read_text("utf-8")[:200], "Run: make studio"


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.test:8765"},
        {"Origin": "http://elsewhere.test"},
        {"Origin": "http://127.0.0.1:9999"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_hosts_and_origins_are_refused(client, headers):
    assert client.get("runs", headers=headers).status_code == 403
    assert client.post("save", json={"path": "a", "drawing": SMALL}, headers=headers).status_code == 403
    assert not list(Path("studio").iterdir())
    assert (
        client.get("runs", headers={"Host": "localhost:8765", "Origin": "http://localhost:8765"}).json() == []
    )


@pytest.mark.parametrize("way", ["..", "absolute", "link"])
def test_nothing_outside_the_folder_is_read_or_written(client, way):
    Path("secret.yaml").write_text("links: [flatten]")
    if way == "link":
        if sys.platform == "win32":
            pytest.skip("symbolic links need privileges")
        Path("studio/link").symlink_to(Path.cwd())
    outside = f"{Path.cwd() if way == 'absolute' else way}/secret.yaml"
    answers = [
        *(client.get(route, params={"path": outside}) for route in ("network", "run", "video")),
        *(client.post(route, json={"path": outside}) for route in ("resume", "film")),
        client.post("save", json={"path": outside, "drawing": SMALL, "overwrite": True}),
        client.post("train", json={"env": "CartPole-v1", "network": outside}),
    ]
    assert all("outside the studio's folder" in answer.json()["error"] for answer in answers)
    assert (Path("secret.yaml").read_text(), client.get("networks").json()) == ("links: [flatten]", [])


@pytest.mark.parametrize("name", sorted(NETWORKS.paths.keys() - {"table", "streams", "alphastar"}))
def test_a_network_that_is_opened_and_saved_is_the_same(client, name):
    drawing = client.get("network", params={"path": name}).json()["drawing"]
    assert client.post("save", json={"path": "copy", "drawing": drawing}).json()["path"] == "copy.yaml"
    seen = Rules.read({}).spec(1).observation_space if name == "hanabi" else Box(0, 1, (3, 40, 40))
    seen = CrafterDiamond().observation_space if name == "crafter" else seen
    before, after = (
        [
            (stage.link.model_dump(exclude={"name"}), stage.takes)
            for stage in Plan(Network.named(each), seen).checked().stages.values()
        ]
        for each in (name, "studio/copy.yaml")
    )
    assert before == after


def test_a_file_is_replaced_unasked_only_if_it_is_as_it_was_opened(client):
    def save(**more):
        return client.post("save", json={"path": "a.yaml", "drawing": SMALL, **more})

    version = save().json()["version"]
    assert [save().status_code, save(version=version).status_code] == [409, 200]
    Path("studio/a.yaml").write_text("links: [flatten]  # mine")
    assert "has changed" in save(version=version).json()["error"]
    assert "comments" in client.get("network", params={"path": "a.yaml"}).json()["losses"][0]
    assert save(overwrite=True).json()["version"] == version


def test_opening_comments_are_kept_as_they_are_and_a_recipe_hides_nothing(client):
    comments = f"# {'long' * 40}\n#\n#   - flatten\n"
    Path("studio/a.yaml").write_text(f"{comments}links: [flatten]")
    Path("studio/recipe.yaml").write_text("env: CartPole-v1")
    client.post("save", json={"path": "a.yaml", **client.get("network", params={"path": "a.yaml"}).json()})
    assert Path("studio/a.yaml").read_text().startswith(f"{comments}format: 1")
    assert (client.get("networks").json(), client.get("runs").json()) == (["a.yaml"], [])


def test_each_fault_is_shown_at_its_box_and_shapes_as_far_as_they_are_known(client):
    boxes = [
        *SMALL["boxes"],
        box("wrong", "dense", "dense1", units=0),
        box("after", "flatten", "wrong"),
        box("sum", "merge", "dense1", "observation", mode="add"),
        box("end", "merge", "after", "sum"),
    ]
    found = client.post("check", json={"drawing": {"boxes": boxes}, "env": "CartPole-v1"}).json()["boxes"]
    assert {name: each["shape"] for name, each in found.items() if "shape" in each} == {
        "observation": [4],
        "dense1": [8],
    }
    assert [name for name, each in found.items() if each["fault"]] == ["wrong", "sum"]
    assert "(8,) from 'dense1' and (4,) from 'observation'" in found["sum"]["fault"]


def test_unfinished_work_can_be_saved_and_opened(client):
    boxes = [EYE, box("alone", "flatten"), box("a", "flatten", "b"), box("b", "flatten", "a")]
    client.post("save", json={"path": "draft", "drawing": {"boxes": boxes}})
    opened = client.get("network", params={"path": "draft.yaml"}).json()["drawing"]["boxes"]
    assert {each["name"]: each["sources"] for each in opened} == {
        each["name"]: list(each["sources"]) for each in boxes
    }


def test_a_run_that_cannot_begin_says_why_and_leaves_nothing(client):
    assert "fit it" in client.post("train", json={"env": "CartPole-v1", "algo": "td3"}).json()["error"]
    assert not list(Path("studio").iterdir())


def test_a_port_that_is_taken_is_refused():
    taken = socket.create_server(("127.0.0.1", 0))
    with taken, pytest.raises(sparring.InputError, match="another --port"):
        serve(Path("studio"), taken.getsockname()[1])
    assert not Path("studio").exists()


@pytest.mark.parametrize("ending", ["terminate", "kill"])
@pytest.mark.slow
def test_closing_the_studio_leaves_its_runs_resumable(ending):
    folder = Path("mes réseaux d'été")
    studio = start("studio", folder, "--port", 0)
    try:
        address = re.search(r"http://127.0.0.1:\d+/", studio.stdout.readline())[0]
        order = {"env": "CartPole-v1", "algo": "ppo", "steps": 10**5}
        run = folder / httpx2.post(f"{address}api/train", json=order, timeout=120, trust_env=False).json()
        while not ((run / "metrics.csv").exists() and rows(run)):
            time.sleep(0.02)
    finally:
        getattr(studio, ending)()
    assert "Traceback" not in finish(studio).stderr  # the run shares these pipes, so it has ended too
    reached, first = int(rows(run)[-1]["step"]), []

    def stop(event):
        first.append(event.steps)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sparring.resume(run, callback=stop, progress=False)
    assert 0 < reached <= first[0] < 10**5
