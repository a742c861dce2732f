"""What a finished run reports, with the versions and hardware that it ran on."""

import json
import platform
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, Self

import psutil
import torch

from sparring.agents.agent import Agent
from sparring.agents.saving import load
from sparring.core import files
from sparring.core.codec import Codec
from sparring.datasets.dataset import Dataset
from sparring.evaluation.score import RETURN, Score, held_out_measure
from sparring.networks.compute import cores, has_bfloat16
from sparring.networks.torso import OwnTorso
from sparring.training.folder import BEST, SUMMARY
from sparring.training.metrics import Row
from sparring.training.verdict import Verdict
from sparring.training.written import FORMAT


class Best(NamedTuple):
    """The agent in a run's best/."""

    step: int  # over all phases, as in metrics.csv
    result: Score | None  # on new episodes, if the run has a game

    def report(self) -> dict[str, Any]:
        return {
            "step": self.step,
            **({"score": self.result.mean, **self.result.report()} if self.result else {}),
        }


class Cloning(NamedTuple):
    held_out: Score | None
    teacher_score: float | None  # the mean return of the data's episodes

    @classmethod
    def of(cls, data: Dataset, last: Row, actions: Codec) -> Self:
        has_score = data.flat.rewarded and not data.schema.zero_sum  # or the returns would cancel
        return cls(
            Score(last["held_out_score"], measure=held_out_measure(actions))
            if "held_out_score" in last
            else None,
            float(data.flat.episodes["return"].mean()) if has_score else None,
        )


@dataclass(frozen=True)
class Run:
    path: Path
    steps: int
    seconds: float
    result: Score  # the final agent's, on fresh episodes
    _torso: OwnTorso | None = None
    verdict: Verdict | None = None  # against random play, unless the run has no game or reached its goal
    reduced_actions: int | None = None
    steps_kept: float | None = None  # the share of the data's steps whose action is among those
    best: Best | None = None
    cloning: Cloning | None = None  # of a run that learns from data

    @property
    def score(self) -> float:
        return self.result.mean

    @cached_property
    def agent(self) -> Agent:
        return load(self.path, torso=self._torso)

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        spent = f"{self.steps:,} steps and {self.seconds:,.0f} s"
        is_random = self.verdict and not self.verdict.better_than_random
        remark = ", no better than random" if is_random else ""
        said = [f"{self.result.sentence} after {spent}{remark}."]
        held_out, teacher = self.cloning or (None, None)
        if held_out and self.result.measure == RETURN:
            said.append(f"{held_out.sentence}.")
        if teacher is not None:
            said.append(f"The teacher scored {teacher:.4g} in the data.")
        if self.best and self.best.result and self.best.result.mean > self.score:
            said.append(f"{self.path / BEST}, of step {self.best.step:,}, has the {self.best.result}.")
        return " ".join([*said, f"Run folder: {self.path}"])

    def report(self) -> dict[str, Any]:
        reduced = {"reduced_actions": self.reduced_actions, "steps_kept": self.steps_kept}
        held_out, teacher = self.cloning or (None, None)
        return {
            "run": str(self.path),
            "steps": self.steps,
            "seconds": round(self.seconds, 2),
            "score": self.score,
            **self.result.report(),
            **(vars(self.verdict) if self.verdict else {}),
            **(reduced if self.reduced_actions else {}),
            **({"best": self.best.report()} if self.best else {}),
            **({"held_out_score": held_out.mean} if held_out else {}),
            **({} if teacher is None else {"teacher_score": teacher}),
        }


def machine() -> dict[str, Any]:
    return {
        "versions": {
            "python": platform.python_version(),
            **{name: version(name) for name in ("sparring", "torch", "numpy", "gymnasium", "ale-py")},
        },
        "hardware": {
            "system": f"{platform.system()} {platform.machine()}",
            "processor": torch.cpu.get_capabilities().get("cpu_name"),
            "cores": cores(),
            "native_bfloat16": has_bfloat16("cpu"),
            "memory_gb": round(psutil.virtual_memory().total / 1e9, 1),
            "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        },
    }


def write_summary(run: Run, details: dict[str, Any]) -> None:
    summary = {"format": FORMAT, **run.report(), **details, **machine()}
    files.write(run.path / SUMMARY, json.dumps(summary, indent=2) + "\n")
