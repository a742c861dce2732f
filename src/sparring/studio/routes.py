"""What the page can ask for. These routes serve that page alone, and are no public interface."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from sparring.algorithms.catalogue import BY_PLAY
from sparring.core.errors import InputError
from sparring.core.records import Spec
from sparring.games.catalogue import describe_game, game_ids
from sparring.games.settings import GameSettings
from sparring.networks.description import NETWORKS, Network
from sparring.networks.rlsimion import importing
from sparring.studio.drawing import Drawing
from sparring.studio.forms import forms
from sparring.studio.guard import guard, refusal
from sparring.studio.runs import VIDEO, Order, Runs
from sparring.studio.workspace import Workspace, WouldOverwrite, version_of

PAGE = Path(__file__).parent / "page"
Text = Annotated[str, Body(embed=True)]
MaybeText = Annotated[str | None, Body(embed=True)]


def make_app(folder: Path, port: int) -> FastAPI:
    workspace = Workspace(folder)
    runs = Runs(workspace)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        runs.stop_all()

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.middleware("http")(partial(guard, port))
    for error in (InputError, OSError, RequestValidationError):
        app.add_exception_handler(error, _explain)
    app.include_router(_editing(workspace), prefix="/api")
    app.include_router(_running(workspace, runs), prefix="/api")
    app.mount("/", StaticFiles(directory=PAGE, html=True))
    return app


def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        return refusal(400, f"{fault['loc'][-1]}: {fault['msg']}.")
    return refusal(409 if isinstance(error, WouldOverwrite) else 400, str(error))


@lru_cache
def _spec(env: str) -> Spec:
    return describe_game(GameSettings.of(env), None)


def _editing(workspace: Workspace) -> APIRouter:
    api = APIRouter()

    @api.get("/catalogue")
    def catalogue() -> Any:
        drawn = {name: line for name, line in NETWORKS.summaries().items() if Network.named(name).all_chains}
        names = {"games": game_ids(), "algorithms": BY_PLAY, "built_in": drawn}
        return {"folder": str(workspace.folder), **names, **forms()}

    @api.get("/networks")
    def networks() -> Any:
        return workspace.networks()

    @api.get("/network")
    def open_network(path: str) -> Any:
        file = workspace.network_file(path)
        version, (drawing, losses) = version_of(file), Drawing.open(file)
        return {"drawing": drawing, "version": version, "losses": losses}

    @api.post("/save")
    def save(
        path: Text, drawing: Drawing, version: MaybeText = None, overwrite: Annotated[bool, Body()] = False
    ) -> Any:
        file = workspace.save(path, drawing.text(), version, overwrite)
        return {"path": workspace.name_of(file), "version": version_of(file)}

    @api.post("/check")
    def check(drawing: Drawing, env: MaybeText = None) -> Any:
        try:
            spec = _spec(env) if env else None
            return {"game": spec and spec.in_brief, **drawing.check(spec)}
        except InputError as error:
            return {"boxes": {}, "fault": str(error)}

    @api.post("/import")
    def import_experiment(name: str, content: Annotated[bytes, Body()]) -> Any:
        found = importing.convert(content, Path(name))
        written = importing.write(found, workspace.folder)
        return [{"path": workspace.name_of(path), "notes": each.notes} for path, each in written.items()]

    return api


def _running(workspace: Workspace, runs: Runs) -> APIRouter:
    api = APIRouter()

    @api.get("/runs")
    def listing() -> Any:
        return runs.listing()

    @api.get("/run")
    def details(path: str) -> Any:
        return runs.details(path)

    @api.get("/video")
    def video(path: str) -> FileResponse:
        if not (file := workspace.run(path) / VIDEO).is_file():
            raise InputError(f"{path} has not been filmed.")
        return FileResponse(file)

    @api.post("/train")
    def train(order: Annotated[dict[str, Any], Body()]) -> Any:
        return runs.start(Order.read(order))

    @api.post("/resume")
    def resume(path: Text, steps: Annotated[int | None, Body()] = None) -> Any:
        return runs.resume(path, steps)

    @api.post("/stop")
    def stop(path: Text) -> None:
        runs.stop(path)

    @api.post("/film")
    def film(path: Text) -> None:
        runs.film(path)

    return api
