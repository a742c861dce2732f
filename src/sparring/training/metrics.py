"""Rows of metrics: gathering them, and writing them to metrics.csv and TensorBoard."""

import csv
import io
import time
from pathlib import Path
from statistics import fmean
from typing import TypeAlias

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter

from sparring.algorithms.algorithm import Metrics
from sparring.core import files
from sparring.core.errors import InputError
from sparring.core.types import Tick

Row: TypeAlias = dict[str, float]
CSV, EVENTS = "metrics.csv", "events.out.tfevents"
FIRST_COLUMNS = ("step", "seconds", "episodes", "train_score", "eval_score", "eval_low", "eval_high")
LATEST_ONLY = ("epsilon", "temperature")  # schedules, of which a mean would blur the value


def read_rows(run: Path) -> list[dict[str, str]]:
    """A running or killed run may have half a row after the last line end, which is left out."""
    return list(csv.DictReader((run / CSV).read_text("utf-8-sig", "replace").split("\n")[:-1]))


class RunningMetrics:
    """What has happened since the last row. A checkpoint holds its attributes."""

    def __init__(self, logged: Row | None = None) -> None:
        self.steps, self._gained, self._lost = 0, 0.0, 0.0
        self._scores: list[float] = []
        self._sums: dict[str, tuple[float, int]] = {}
        self.logged = logged or {}  # by a callback, and not yet in a row

    def add(self, tick: Tick, metrics: Metrics) -> None:
        self.steps += tick.steps
        gained = float(np.add.reduce(np.maximum(tick.reward, 0)))
        self._gained += gained
        self._lost += gained - float(np.add.reduce(tick.reward))
        self._scores += tick.scores
        facts = [(f"train_{name}", value) for episode in tick.facts for name, value in episode.items()]
        for name, value in [*metrics.items(), *facts]:
            total, count = (0.0, 0) if name in LATEST_ONLY else self._sums.get(name, (0.0, 0))
            self._sums[name] = (total + float(value), count + 1)

    def means(self) -> Row:
        means = {name: total / count for name, (total, count) in self._sums.items()}
        if self._gained + self._lost:
            balance = (self._gained - self._lost) / (self._gained + self._lost)
            means = {"reward_balance": round(balance, 9), **means}  # the same however ticks were grouped
        return {"train_score": fmean(self._scores), **means} if self._scores else means


class MetricsFiles:
    """The checkpoint holds the rows, and these files only show them, so neither can have one twice."""

    def __init__(self, folder: Path, rows: list[Row]) -> None:
        self._csv = folder / CSV
        self._columns: list[str] = []
        self._own_columns = {*FIRST_COLUMNS}  # that no callback has added
        self._rewrite_csv(rows)
        times: dict[int, float] = {}  # at which each step was first written
        for stale in sorted(folder.glob(f"{EVENTS}.*")):
            times = _times_in(stale) | times
            stale.unlink()
        self._events = folder / f"{EVENTS}.{time.time_ns()}"
        # The second event makes a TensorBoard that is already open drop what it has of this run.
        opening = [
            Event(file_version="brain.Event:2"),
            Event(session_log=SessionLog(status=SessionLog.START)),
        ]
        self._append_events([*opening, *(_event(row, times.get(int(row["step"]))) for row in rows)])

    def show_last(self, rows: list[Row]) -> None:
        self._own_columns |= rows[-1].keys()
        self._write_last(rows, replacing=b"")
        self._append_events([_event(rows[-1])])

    def amend(self, rows: list[Row], values: Row) -> None:
        """Add them to the last row, which is shown already."""
        shown = self._lines(rows[-1:]) if self._columns else b""
        rows[-1] |= values
        self._write_last(rows, replacing=shown)
        self._append_events([_event(values | {"step": rows[-1]["step"]})])

    def add_logged(self, rows: list[Row], logged: Row) -> None:
        for name in logged.keys() & self._own_columns:
            raise InputError(f"A callback logs '{name}', which is a metric of the run. Choose another name.")
        self.amend(rows, logged)

    def _write_last(self, rows: list[Row], replacing: bytes) -> None:
        try:
            if rows[-1].keys() <= set(self._columns) and self._csv.exists():
                with self._csv.open("r+b") as file:
                    file.truncate(file.seek(-len(replacing), io.SEEK_END))
                    file.write(self._lines(rows[-1:]))
            else:
                self._rewrite_csv(rows)
        except PermissionError:  # on Windows, a spreadsheet that has the file open locks it
            self._columns = []  # so the next row writes all of them

    def _rewrite_csv(self, rows: list[Row]) -> None:
        self._columns = list(dict.fromkeys([*FIRST_COLUMNS, *(name for row in rows for name in row)]))
        files.write(self._csv, self._lines(rows, header=True))

    def _lines(self, rows: list[Row], header: bool = False) -> bytes:
        text = io.StringIO()
        writer = csv.DictWriter(text, self._columns, lineterminator="\n")
        if header:
            writer.writeheader()
        writer.writerows(
            {name: f"{value:.7g}" if isinstance(value, float) else value for name, value in row.items()}
            for row in rows
        )
        return text.getvalue().encode()

    def _append_events(self, events: list[Event]) -> None:
        with self._events.open("ab") as file:
            for event in events:
                event.wall_time = event.wall_time or time.time()
                RecordWriter(file).write(event.SerializeToString())


def _times_in(events: Path) -> dict[int, float]:
    """Up to any damage."""
    from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader  # it is slow

    return {
        each.step: each.wall_time
        for each in [*LegacyEventFileLoader(str(events)).Load()][::-1]
        if each.summary.value
    }


def _event(row: Row, when: float | None = None) -> Event:
    event = Event(step=int(row["step"]), wall_time=when)
    for name, value in row.items():
        if name != "step":
            event.summary.value.add(tag=name, simple_value=value)
    return event
