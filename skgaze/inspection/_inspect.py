"""Measure each observer's data, and present it."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._report import Report
from .._text import counted
from .._warnings import collected, warn
from ..containers import Recording, Recordings, Screen
from ..events import FixationRemover
from ._copies import copies_among, copies_as_json, describe_copies
from ._findings import label_findings, position_findings, quality_findings, rate_findings
from ._fingerprints import Fingerprint, fingerprints

_SAMPLED_POINTS = 200_000
_COUNTS = ["n_lost", "n_steps", "n_held", "noise", "saccades"]
_MIXED = (
    "The data has {} set-ups that differ in unit or screen, and the set-up alone can name an "
    "observer. Analyse them apart, or give each screen's size and distance so that all can be "
    "joined in degrees."
)
_FORMATS = {
    "minutes": ".1f",
    "rate_hz": ".0f",
    "lost": ".1%",
    "noise": ".3g",
    "saccades": ".0f",
    "per_second": ".2f",
}


@dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    """What `inspect_recordings` found. Printing it gives the report.

    Attributes
    ----------
    observers : DataFrame
        One row per observer: ``recordings``, ``stimuli``, ``samples``, ``minutes``, the median
        ``rate_hz``, the share of samples ``lost``, ``noise`` (the median over recordings of the
        median step outside saccades, in `unit`), ``saccades``, and saccades ``per_second`` of
        valid gaze. What cannot be measured is NaN. With several set-ups, an observer has a row
        for each, and ``setup`` counts them from 1.
    findings : list of str
        What is suspicious.
    unit : str
        The unit of the positions, or ``"mixed"``.
    screen : Screen or None
        The display, if there is one and it is known.
    n_stimuli : int
        The number of distinct stimuli.
    formats : dict
        The number of files in each format.
    setups : tuple of str
        Each set-up's unit and screen, if there are several.
    copies : DataFrame
        As from `skgaze.find_copies`.

    See Also
    --------
    inspect_recordings : Make one.
    """

    observers: pd.DataFrame
    findings: list[str]
    unit: str
    screen: Screen | None
    n_stimuli: int
    formats: dict[str, int]
    setups: tuple[str, ...] = ()
    copies: pd.DataFrame | None = None

    def to_json(self) -> str:
        """Write all fields as a JSON object.

        Returns
        -------
        str
            The observers are a list of objects, with null for NaN.
        """
        observers = json.loads(self.observers.reset_index().to_json(orient="records"))
        tables = {"observers": observers, "copies": copies_as_json(self.copies)}
        return json.dumps(asdict(self) | tables, indent=2, default=float)

    def __repr__(self) -> str:
        table, report = self.observers, Report()
        files = ", ".join(f"{name} ({counted(n, 'file')})" for name, n in self.formats.items())
        report.facts(
            {
                "Format": files,
                "Observers": f"{table.index.nunique():,}",
                "Stimuli": f"{self.n_stimuli:,}",
                "Recordings": f"{table['recordings'].sum():,}",
                "Samples": f"{table['samples'].sum():,}",
                "Unit": self.unit,
                "Screen": "" if self.setups else _describe(self.screen),
                **{f"Set-up {number}": text for number, text in enumerate(self.setups, 1)},
            }
        )
        report.table(table.drop(columns="samples").reset_index(), formats=_FORMATS)
        unit = "the set-up's unit" if self.unit == "mixed" else self.unit
        report.paragraph(f"Noise is the median step outside saccades, in {unit}.")
        report.notes("Suspicious", self.findings)
        if not self.findings:
            report.paragraph("Nothing looks suspicious.")
        return str(report)


def inspect_recordings(
    recordings: Recordings | Sequence[Recordings],
    *,
    detector: Any = "adaptive",
    formats: Mapping[str, str] | None = None,
) -> Inspection:
    """Measure rate, loss, noise and saccades for each observer, and look for signs of trouble.

    Parameters
    ----------
    recordings : Recordings or list of Recordings
        The data. Sets that cannot be joined, for their units or screens, can come as a list.
    detector : str or callable, default="adaptive"
        As in `FixationRemover`. If it cannot run on this data, the reason is a finding.
    formats : dict, optional
        The name of each file, and that of its format.

    Returns
    -------
    Inspection
        A table of the observers, and the findings.

    See Also
    --------
    identify : Measure how well the observers can be told apart.
    skgaze.find_copies : The search for copies by itself.

    Examples
    --------
    >>> import skgaze as sg
    >>> simulated = sg.datasets.simulate_observers(n_observers=2, n_stimuli=3, random_state=0)
    >>> sg.inspect_recordings(simulated).observers["recordings"].tolist()
    [3, 3]
    """
    parts: list[Any] = list(recordings) if isinstance(recordings, list | tuple) else [recordings]
    if not parts or not all(isinstance(part, Recordings) and len(part) for part in parts):
        raise ValueError(f"Pass Recordings, at least one, as from skgaze.read; got {recordings!r}.")
    rows, tables, found, findings, remarks = [], [], [], [], []
    for number, part in enumerate(parts, 1):
        prefix = f"Set-up {number}: " if len(parts) > 1 else ""
        with collected() as notes:
            counts, points, prints = _survey(part, detector)
        rows.append(counts)
        tables.append(_by_observer(counts))
        found += prints
        texts = chain(position_findings(part, points), quality_findings(counts, tables[-1]))
        findings += [prefix + text for text in texts]
        remarks += [prefix + text for text in notes]
    setups: tuple[str, ...] = ()
    if len(parts) > 1:
        setups = tuple(f"{part.unit}; screen {_describe(part.screen)}" for part in parts)
        tables = [table.assign(setup=number) for number, table in enumerate(tables, 1)]
        findings.insert(0, _MIXED.format(len(parts)))
    everything = pd.concat(rows)
    copies = copies_among(pd.concat(part.metadata for part in parts), found)
    findings += [*rate_findings(everything), *label_findings(everything), *describe_copies(copies)]
    return Inspection(
        pd.concat(tables),
        findings + remarks,
        parts[0].unit if len({part.unit for part in parts}) == 1 else "mixed",
        parts[0].screen if len({part.screen for part in parts}) == 1 else None,
        everything["stimulus"].nunique(),
        dict(Counter((formats or {}).values())),
        setups,
        copies,
    )


def _by_observer(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.assign(valid_seconds=(rows["samples"] - rows["n_lost"]) / rows["sampling_rate"])
    groups = rows.groupby("observer", sort=False)
    total = groups[["samples", "minutes", "n_lost", "saccades", "valid_seconds"]].sum(min_count=1)
    return pd.DataFrame(
        {
            "recordings": groups.size(),
            "stimuli": groups["stimulus"].nunique(),
            "samples": total["samples"],
            "minutes": total["minutes"],
            "rate_hz": groups["sampling_rate"].quantile(0.5, interpolation="lower"),
            "lost": total["n_lost"] / total["samples"],
            "noise": groups["noise"].median(),
            "saccades": total["saccades"],
            "per_second": total["saccades"] / total["valid_seconds"],
        }
    )


def _survey(
    recordings: Recordings, detector: Any
) -> tuple[pd.DataFrame, NDArray[Any], list[Fingerprint]]:
    """Give a row of counts for each recording, a sample of the positions, and the fingerprints."""
    marked, detected = _detect(recordings, detector)
    stride = 1 + int(recordings.offsets[-1]) // _SAMPLED_POINTS
    chunks = marked.map_chunks(partial(_survey_chunk, stride=stride, detected=detected))
    counts, points, found = zip(*chunks, strict=True)
    rows = recordings.metadata.assign(
        samples=recordings.n_samples, minutes=recordings.durations_ms / 60_000
    )
    rows[_COUNTS] = np.concatenate(counts)
    return rows, np.concatenate(points), list(chain(*found))


def _detect(recordings: Recordings, detector: Any) -> tuple[Any, bool]:
    """Mark the saccades, and tell whether that could be done."""
    remover = FixationRemover(detector=detector).fit(recordings)
    if np.isnan(recordings.sampling_rates).all():
        warn("saccades_need_rate", "Without a rate, saccades are not counted.")
        return recordings, False
    try:
        return remover.transform(recordings), True
    except ValueError as error:
        warn("saccades_not_counted", f"Saccades could not be counted. {error}")
        return recordings, False


def _survey_chunk(chunk: Recordings, stride: int, detected: bool) -> tuple[Any, ...]:
    counts = np.array([_measure(recording, detected) for recording in chunk])
    return counts, chunk.positions[::stride].copy(), fingerprints(chunk)


def _measure(recording: Recording, detected: bool) -> list[float]:
    """Give one recording's `_COUNTS`."""
    steps = np.hypot(np.diff(recording.x), np.diff(recording.y))
    flags = (np.isnan(recording.x), np.isfinite(steps), steps == 0)
    counts: list[float] = [int(np.count_nonzero(flag)) for flag in flags]
    if not detected or recording.kept is None:
        return [*counts, np.nan, np.nan]
    connected, kept = recording.connected(), recording.kept
    still = steps[connected & ~kept[1:] & ~kept[:-1]]
    moving = connected & kept[1:] & kept[:-1]
    n_saccades = int((np.diff(moving, prepend=False) & moving).sum())
    return [*counts, float(np.median(still)) if len(still) else np.nan, n_saccades]


def _describe(screen: Screen | None) -> str:
    if screen is None:
        return "unknown"
    text = f"{screen.width_px:g} x {screen.height_px:g} px"
    if screen.width_mm and screen.height_mm:
        text += f", {screen.width_mm:g} x {screen.height_mm:g} mm"
    return text + (f", at {screen.distance_mm:g} mm" if screen.distance_mm else "")
