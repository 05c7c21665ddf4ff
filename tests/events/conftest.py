import numpy as np
import pytest

import skgaze as sg


@pytest.fixture(scope="session")
def trace():
    """Build 6 s of simulated gaze in degrees, with a 40 ms saccade at each of `onsets_ms`."""

    def build(rate=250, noise=0.02, onsets_ms=range(300, 6000, 400), seed=0):
        rng = np.random.default_rng(seed)
        time = np.arange(6 * rate) * 1000 / rate
        positions = rng.normal(0, noise, (len(time), 2))
        for onset in onsets_ms:
            phase, angle = np.clip((time - onset) / 40, 0, 1), rng.uniform(0, 2 * np.pi)
            path = rng.uniform(5, 9) * (1 - np.cos(np.pi * phase)) / 2
            positions += np.outer(path, [np.cos(angle), np.sin(angle)])
        return positions

    return build


@pytest.fixture(scope="session")
def record():
    """Wrap positions as one recording."""

    def build(positions, rate=250, unit="deg", screen=None):
        return sg.Recordings.from_arrays([positions], unit=unit, screen=screen, sampling_rate=rate)[
            0
        ]

    return build


@pytest.fixture(scope="session")
def events():
    """Give the first and the last time in ms of each run of a mask."""

    def find(mask, rate=250):
        edges = np.diff(mask.astype(int), prepend=0, append=0)
        return np.flatnonzero(edges > 0) * 1000 / rate, (
            np.flatnonzero(edges < 0) - 1
        ) * 1000 / rate

    return find
