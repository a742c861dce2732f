"""The studio's routes, without a browser."""

import json
import re
import socket
import sys
import time
import webbrowser
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import httpx2
import pytest
import uvicorn
from fastapi.testclient import TestClient
from gymnasium.spaces import Box
from tools import TESTS, finish, rows, start, train

import sparring
from sparring.networks.spec.description import NETWORKS, Network
from sparring.networks.spec.plan import Plan
from sparring.studio.guard import PAGE
from sparring.studio.routes import make_app
from sparring.studio.server import serve
from sparring.studio.training_form import spec_of

TOKEN = "0123456789abcdef"


@pytest.fixture
def client():
    Path("studio").mkdir()
    with TestClient(make_app(Path("studio"), 8765, TOKEN), base_url="http://127.0.0.1:8765/api") as client:
        client.auth = with_token
        yield client


def with_token(request):
    request.url = request.url.copy_add_param("token", TOKEN)
    return request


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


@pytest.mark.parametrize("token", [None, "", TOKEN[:-1], TOKEN.upper(), "é"])
def test_every_route_needs_the_token(client, token):
    Path("planted.py").write_text("open('imported', 'w').close()")
    routes = client.app.openapi()["paths"]
    assert "/api/train" in routes
    query, body = (
        {} if token is None else {"token": token},
        {"env": "planted:A-v0", "path": "a", "drawing": SMALL},
    )
    for route, methods in routes.items():
        for method in methods:
            answer = client.request(method, route.removeprefix("/api"), params=query, json=body, auth=None)
            assert answer.status_code == 401, route
    assert not Path("imported").exists() and not list(Path("studio").iterdir())
    assert client.get("http://127.0.0.1:8765/", auth=None).status_code == 200


def test_the_token_is_new_at_each_start_and_on_no_command_line(monkeypatch, capsys):
    def browse(link):
        file = Path(url2pathname(urlparse(link).path))
        assert sys.platform == "win32" or not file.parent.stat().st_mode & 0o077
        opened.append((link, file, file.read_text()))

    opened, tokens = [], set()
    monkeypatch.setattr(webbrowser, "open", browse)
    monkeypatch.setattr(uvicorn.Server, "run", lambda *_: None)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    for _ in range(2):
        serve(Path(), 0)
        address, token = re.search(r"http://127.0.0.1:\d+/\?token=(\w{32,})", capsys.readouterr().out).group(
            0, 1
        )
        link, file, content = opened.pop()
        assert token not in link and address in content and not file.exists()
        tokens.add(token)
    assert len(tokens) == 2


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
    game = {"hanabi": "openspiel/hanabi", "crafter": "sparring/CrafterDiamond-v0"}.get(name.split("-")[0])
    seen = spec_of(game).observation_space if game else Box(0, 1, (9, 4) if name == "set" else (3, 40, 40))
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


@pytest.mark.parametrize(
    ("env", "jobs", "right", "wrong"),
    [
        ("CartPole-v1", [], [2, 102], [1, 3]),
        ("CartPole-v1", ["q"], [2, 102], [1, 64]),
        ("CartPole-v1", ["policy"], [2], [4, 102]),
        ("CartPole-v1", ["value"], [1, 2], [3]),
        ("Pendulum-v1", [], [1, 2], [3]),
        ("Pendulum-v1", ["value"], [1], [2]),
        ("Pendulum-v1", ["q"], [], [1, 2]),
    ],
)
def test_a_whole_network_must_give_what_some_algorithm_needs(client, env, jobs, right, wrong):
    for units in right + wrong:
        boxes = [EYE, box("end", "dense", "observation", units=units) | {"outputs": jobs}]
        found = client.post("check", json={"drawing": {"boxes": boxes, "role": "whole"}, "env": env}).json()
        assert bool(found["boxes"]["end"]["fault"]) == (units in wrong), units


@pytest.mark.parametrize("names", ["dense1 dense2 dense3", "dense3 dense1 dense2", "dense2 dense07 dense9"])
def test_links_have_the_same_names_when_they_are_opened_again(client, names):
    names = names.split()
    pairs = zip(names, ["observation", *names], strict=False)
    boxes = [EYE, *(box(name, "dense", source, units=8) for name, source in pairs)]
    client.post("save", json={"path": "a", "drawing": {"boxes": boxes}})
    opened = client.get("network", params={"path": "a.yaml"}).json()["drawing"]["boxes"]
    assert [each["name"] for each in opened[1:]] == names


def test_a_run_of_two_phases_is_finished_until_it_has_a_row_later_than_its_summary(client):
    run = train(env="FrozenLake-v1", steps=50, out="studio/run").path
    summary = json.loads((run / "summary.json").read_text())
    (run / "summary.json").write_text(json.dumps(summary | {"steps": 20}))  # after 30 of cloning
    assert client.get("runs").json()[0]["state"] == "finished"
    with (run / "metrics.csv").open("a") as file:
        file.write(f"60,{summary['seconds'] + 1}\n")
    assert client.get("runs").json()[0]["state"] == "stopped"


def test_unfinished_work_can_be_saved_and_opened(client):
    boxes = [EYE, box("alone", "flatten"), box("a", "flatten", "b"), box("b", "flatten", "a")]
    client.post("save", json={"path": "draft", "drawing": {"boxes": boxes}})
    opened = client.get("network", params={"path": "draft.yaml"}).json()["drawing"]["boxes"]
    assert {each["name"]: each["sources"] for each in opened} == {
        each["name"]: list(each["sources"]) for each in boxes
    }


def test_a_run_that_cannot_begin_says_why_and_leaves_nothing(client):
    actor = {"boxes": [EYE, box("end", "dense", "observation", units=2)], "role": "whole"}
    order = {"env": "CartPole-v1", "algo": "ppo", "network": {"drawing": actor}}
    assert "choose a critic's network in Train…" in client.post("train", json=order).json()["error"]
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
        address = re.search(r"http://\S+", studio.stdout.readline())[0].replace("?", "api/train?")
        order = {"env": "CartPole-v1", "algo": "ppo", "steps": 10**5}
        run = folder / httpx2.post(address, json=order, timeout=120, trust_env=False).json()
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
