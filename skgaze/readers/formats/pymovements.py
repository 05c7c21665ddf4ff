"""From pymovements' ``Gaze`` objects, and so from its public datasets, to recordings."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..._text import listing
from ...containers import Recordings, Screen
from ...exceptions import DataWarning
from .._options import ReadOptions
from .._remarks import remarks
from .._samples import Samples, assemble

_USUAL_NAMES = {
    "observer": ("observer", "subject_id", "participant_id"),
    "session": ("session", "session_id"),
    "stimulus": ("stimulus", "stimulus_id", "text_id", "task_name"),
}
_COMPONENTS = {
    2: ("x", "y"),
    4: ("left_x", "left_y", "right_x", "right_y"),
    6: ("left_x", "left_y", "right_x", "right_y", "x", "y"),
}


def from_pymovements(
    gaze: Any,
    *,
    observer: str | None = None,
    stimulus: str | None = None,
    session: str | None = None,
    label: str | None = None,
    eye: str = "auto",
) -> Recordings:
    """Convert pymovements' gaze, with its screen, rate, trial columns and metadata.

    Parameters
    ----------
    gaze : pymovements.Gaze or list of them
        Such as ``dataset.gaze`` after ``dataset.load()``. Pixels are taken if it has them, and
        otherwise degrees.
    observer, stimulus, session : str, optional
        A column of the samples or a key of the metadata. By default ``subject_id``,
        ``session_id``, and ``stimulus_id``, ``text_id``, ``task_name`` or the first trial column.
    label : str, optional
        A column of event labels.
    eye : {"auto", "left", "right"}, default="auto"
        As in `read`.

    Returns
    -------
    Recordings
        In the order given.
    """
    options = ReadOptions(
        observer=observer, stimulus=stimulus, session=session, label=label, eye=eye
    )
    notes: list[str] = []
    parts = []
    listed = isinstance(gaze, Iterable) and not hasattr(gaze, "samples")
    for number, one in enumerate(gaze if listed else [gaze], 1):
        if not hasattr(one, "samples"):
            raise TypeError(f"gaze must be a pymovements.Gaze or a list; got {type(one).__name__}.")
        part = assemble(_samples(one, options), options, notes)
        if part.metadata["observer"].isna().all():
            part = part.replace(metadata=part.metadata.assign(observer=str(number)))
            notes.append("No observer is named, so each Gaze counts as one. Set observer.")
        parts.append(part)
    recordings = Recordings.concat(parts)
    for note in (*dict.fromkeys(notes), *remarks(recordings)):
        warnings.warn(note, DataWarning, stacklevel=2)
    return recordings


def _samples(gaze: Any, options: ReadOptions) -> Samples:
    samples, experiment = gaze.samples, gaze.experiment
    column = next((name for name in ("pixel", "position") if name in samples.columns), None)
    if column is None:
        raise ValueError(
            f"The Gaze has neither pixel nor position, only {listing(samples.columns)}. Give it "
            "pixel_columns or position_columns."
        )
    frame = pd.DataFrame(
        {
            name: samples[column].list.get(index, null_on_oob=True).to_numpy().astype(float)
            for index, name in enumerate(_COMPONENTS[gaze.n_components])
        }
    )
    if "time" in samples.columns:
        frame["time"] = samples["time"].to_numpy()
    frame = frame.assign(**_descriptions(gaze, options))
    screen = _screen(experiment.screen) if experiment else None
    if column == "pixel" and screen and experiment.screen.origin == "center":
        for name in _COMPONENTS[gaze.n_components]:
            frame[name] += screen.size_px["xy".index(name[-1])] / 2
    rate = experiment.sampling_rate if experiment else None
    return Samples(frame, "px" if column == "pixel" else "deg", "ms", screen, rate)


def _descriptions(gaze: Any, options: ReadOptions) -> dict[str, Any]:
    """Give the roles' values, and those of the other trial columns and metadata."""
    metadata = getattr(gaze, "metadata", None) or {}
    scalars = {key: value for key, value in metadata.items() if np.isscalar(value)}
    trials = list(gaze.trial_columns or [])
    known = [*gaze.samples.columns, *scalars]
    usual = _USUAL_NAMES | {"stimulus": (*_USUAL_NAMES["stimulus"], *trials)}
    names = dict(options.columns)
    for role, candidates in usual.items():
        free = [name for name in candidates if name in known and name not in names.values()]
        if role not in names and free:
            names[role] = free[0]
    for role, name in names.items():
        if name not in known:
            raise ValueError(f"The Gaze has no {name!r} for {role}; it has {listing(known, 20)}.")
    others = [name for name in (*trials, *scalars) if name not in (*names, *names.values())]
    return {
        role: gaze.samples[name].to_numpy() if name in gaze.samples.columns else scalars[name]
        for role, name in (names | {name: name for name in others}).items()
    }


def _screen(screen: Any) -> Screen | None:
    if screen is None or not (screen.width_px and screen.height_px):
        return None
    lengths_cm = (screen.width_cm, screen.height_cm, screen.distance_cm)
    lengths_mm = (None if length is None else round(10 * length, 6) for length in lengths_cm)
    return Screen(screen.width_px, screen.height_px, *lengths_mm)
