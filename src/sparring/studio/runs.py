"""The runs in the studio's folder: listing, starting, stopping and reading them."""

import math
import time
from pathlib import Path
from typing import Any

from sparring.algorithms.catalogue import ALGORITHMS
from sparring.core import files
from sparring.core.errors import InputError, unknown
from sparring.core.settings import Count, Positive, Settings, Whole
from sparring.networks.description import Network
from sparring.studio import jobs
from sparring.studio.workspace import Workspace
from sparring.training.folder import RECIPE, SUMMARY, read_recipe
from sparring.training.metrics import CSV, read_rows

VIDEO = "episode.mp4"
BUSY_SECONDS = 20  # since its last row, for which a run of another process is taken to be going on


class Order(Settings):
    """What is left out gets its default, as on the command line."""

    env: str
    algo: str | None = None
    network: str | None = None
    critic_network: str | None = None
    steps: Count | None = None
    seed: Whole | None = None
    lr: Positive | None = None


class Runs:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._jobs = workspace, dict[Path, jobs.Job]()

    def start(self, order: Order) -> str:
        if order.algo not in (None, *ALGORITHMS):
            raise unknown("algorithm", order.algo, ALGORITHMS)
        self._workspace.inside("runs")  # refuses a link that leads out
        arguments = order.model_dump(exclude={"lr"}) | {
            "network": self._network(order.network),
            "critic_network": self._network(order.critic_network),
            "overrides": {"algo.lr": order.lr} if order.lr else {},
        }
        return self._begin(jobs.Job(self._workspace.folder, jobs.train, **arguments))

    def resume(self, name: str, steps: int | None) -> str:
        return self._begin(
            jobs.Job(self._workspace.folder, jobs.resume, run=self._workspace.run(name), steps=steps)
        )

    def stop(self, name: str) -> None:
        if job := self._jobs.get(self._workspace.inside(name)):
            job.stop()

    def stop_all(self) -> None:
        for job in self._jobs.values():
            job.stop()
        for job in self._jobs.values():
            job.join()

    def film(self, name: str) -> None:
        run = self._workspace.run(name)
        game = read_recipe(run).env.id  # a recipe may name the user's own code, which an agent may not
        jobs.Job(self._workspace.folder, jobs.film, agent=run, env=game, out=run / VIDEO).wait_for_folder()

    def listing(self) -> list[dict[str, Any]]:
        """The newest first."""
        runs = sorted(self._workspace.runs(), key=lambda run: -(run / RECIPE).stat().st_mtime)
        return [self._summary(run) for run in runs]

    def details(self, name: str) -> dict[str, Any]:
        run = self._workspace.run(name)
        rows, video = _rows(run), run / VIDEO
        return {
            "recipe": (run / RECIPE).read_text("utf-8", "replace"),
            "metrics": {column: [row[column] for row in rows] for column in (rows[0] if rows else ())},
            "video": video.stat().st_mtime if video.exists() else None,
        }

    def _network(self, name: str | None) -> str | None:
        if name is None:
            return None
        if (network := Network.named(path := self._workspace.network_file(name))).module:
            raise InputError(
                f"The network '{network.name}' is your own code. Train it from the command line."
            )
        return str(path)

    def _begin(self, job: jobs.Job) -> str:
        run = job.wait_for_folder()
        self._jobs[run] = job
        return self._workspace.name_of(run)

    def _summary(self, run: Path) -> dict[str, Any]:
        name, job = self._workspace.name_of(run), self._jobs.get(run)
        try:
            recipe, rows = read_recipe(self._workspace.run(name)), _rows(run)
            steps = rows[-1].get("step") if rows else 0
            is_finished = (run / SUMMARY).exists() and files.read_json(run / SUMMARY)["steps"] == steps
        except (InputError, OSError, KeyError, TypeError) as error:
            return {"path": name, "state": "damaged", "message": str(error)}
        if job and job.is_running:
            state = "stopping" if job.is_stopping else "running"
        elif is_finished:
            state = "finished"
        elif job:
            state = "failed" if job.failure else "stopped"
        else:  # trying its lock could make the process that holds it, or is about to, fail
            is_busy = rows and time.time() - (run / CSV).stat().st_mtime < BUSY_SECONDS
            state = "running elsewhere" if is_busy else "stopped"
        scores = (row.get(column) for row in reversed(rows) for column in ("eval_score", "train_score"))
        return {
            "path": name,
            "state": state,
            "message": job.failure if job else "",
            "about": f"{recipe.algo.get('name')} · {recipe.network.name} · {recipe.env.name}",
            "steps": steps,
            "planned": recipe.steps,
            "score": next((score for score in scores if score is not None), None),
        }


def _rows(run: Path) -> list[dict[str, float | None]]:
    rows = read_rows(run) if (run / CSV).exists() else []
    return [{column: _number(cell) for column, cell in row.items() if column} for row in rows]


def _number(cell: str | None) -> float | None:
    try:
        return number if math.isfinite(number := float(cell or "")) else None
    except ValueError:
        return None
