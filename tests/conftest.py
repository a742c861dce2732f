import gc
import os

import pytest
from hypothesis import settings

# Each of pytest's workers has one core, and a thread that spins would take another's.
os.environ |= {"OMP_NUM_THREADS": "1", "OMP_WAIT_POLICY": "PASSIVE"}

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or every full collection would walk through all of PyTorch


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def without_curves(request, monkeypatch):
    """Drawing its curve takes longer than many a tiny run."""
    if not request.node.get_closest_marker("draws"):
        monkeypatch.setattr("sparring.training.loop.draw", lambda *_: None)
