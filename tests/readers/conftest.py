import warnings

import numpy as np
import pytest

from skgaze.exceptions import DataWarning
from skgaze.plugins import _registry


@pytest.fixture(autouse=True)
def _no_unexpected_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error", DataWarning)
        yield


@pytest.fixture
def no_plugins(monkeypatch):
    """Hide the installed plugins, such as the one that reads EDF."""
    built_in = [claim for claim in _registry._installed() if claim.package == "skgaze"]
    monkeypatch.setattr(_registry, "_installed", lambda: built_in)


@pytest.fixture
def write(tmp_path):
    """Write lines to a file. A line given as a list or tuple is joined by `separator`."""

    def write(name, lines, separator="\t", encoding="utf-8", end="\n"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        rows = (row if isinstance(row, str) else separator.join(map(str, row)) for row in lines)
        path.write_bytes("".join(row + end for row in rows).encode(encoding))
        return path

    return write


@pytest.fixture
def steps():
    """List the lengths of all steps that the recordings allow."""

    def steps(recordings):
        lengths = (np.hypot(*np.diff(r.positions, axis=0).T)[r.connected()] for r in recordings)
        return np.concatenate(list(lengths)).round(6).tolist()

    return steps


@pytest.fixture
def xs():
    """List the horizontal positions, with None where lost."""
    return lambda recordings: [None if np.isnan(x) else x for x in recordings.positions[:, 0]]


@pytest.fixture
def names():
    """List some metadata columns, as one tuple per recording."""
    return lambda recordings, *columns: list(
        recordings.metadata[list(columns)].itertuples(index=False, name=None)
    )
