import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

import skgaze as sg

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings and vendor exports, named by SKGAZE_DATA."""
    folder = os.environ.get("SKGAZE_DATA")
    if not folder:
        pytest.skip("real data: set SKGAZE_DATA to run")
    assert Path(folder, "data").is_dir(), f"SKGAZE_DATA={folder} has no data folder"
    return Path(folder)


@pytest.fixture(scope="session")
def gazecom(shared):
    screen = sg.Screen(1280, 720, width_mm=400, height_mm=225, distance_mm=450)
    frame = pd.read_parquet(shared / "data" / "gazecom.parquet")
    return sg.Recordings.from_frame(frame, time="time_ms", screen=screen)


@pytest.fixture(scope="session")
def gazecom45(gazecom):
    """The 45 observers of the evaluation protocol."""
    observers = gazecom.metadata["observer"]
    return gazecom[(observers.map(observers.value_counts()) >= 12) & (observers != "SSK")]


@pytest.fixture(scope="session")
def hooge(shared):
    frame = pd.read_parquet(shared / "data" / "hooge2022.parquet")
    return sg.Recordings.from_frame(frame, time="time_ms", metadata="tracker", unit="deg")


@pytest.fixture(scope="session")
def simulated():
    return sg.datasets.simulate_observers(n_observers=4, n_stimuli=12, random_state=0)


@pytest.fixture(scope="module")
def client():
    """A Dask cluster of two processes, on free ports of the loopback interface."""
    distributed = pytest.importorskip("distributed")
    with distributed.Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as client:
        yield client
