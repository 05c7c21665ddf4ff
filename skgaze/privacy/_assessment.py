"""Measure what each strength of protection hides and what it keeps, and say so."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter
from sklearn.utils import check_scalar

from .._pickling import Versioned
from .._progress import progress_bar
from .._random import Seed, generator
from .._report import Report
from .._text import counted
from .._warnings import collected, silenced
from ..containers import Recordings, degrees_per_unit
from ..events import FixationRemover, LabelDetector, event_table
from ..experiments import (
    Attempts,
    Identifiers,
    Probes,
    draw_probes,
    fixation_classifier,
    fixation_rows,
    model_title,
)
from ..inspection import check_recordings
from ._crowds import kept_columns
from ._deidentify import STRENGTHS, Deidentifier, check_strength, in_degrees
from ._outlines import ASSUMED_RATE

_WORD_DEG = np.array([2.0, 1.3])
_HEAT_SIGMA_DEG, _HEAT_CELL_DEG, _MOST_HEAT_CELLS = 1.0, 0.5, 400
_MOST_RUNS = 5000
_FIXATIONS_SHOWN = 30
_PLACE = ["mean_x", "mean_y"]

_MIXED = (
    "A mixed trace is no single person's: it joins short runs of fixations from different people. "
    "Totals for a stimulus and group hold. Measures of individuals mean nothing, and neither do a "
    "trace's length, the order of its fixations or the sizes of its saccades. Someone who holds a "
    "person's raw recording can still tell that they took part."
)
_UNMIXED = (
    "A trace that is not mixed is still one person's, and keeps its length. Where people look, and "
    "for how long, can name them."
)
_STRONG = "The strength 'strong' destroys the number, timing and exact places of fixations."
_SYNTHETIC = (
    "Saccades, noise and the clock are synthetic. Peak speed, the duration and shape of saccades, "
    "step lengths, drift, microsaccades and the detail of smooth pursuit are destroyed."
)
_NO_PROOF = (
    "This lowers the risk, and does not prove anonymity: a better model or more data may name more "
    "people."
)
# The measures of usefulness, each with its title and its format.
_MEASURES = {
    "dwell_moved": ("Dwell moved", "{:z.1%}"),
    "off_area": ("Off area", "{:.1%}"),
    "fixation_count": ("Fixations", "{:+z.1%}"),
    "fixation_duration": ("Duration", "{:+z.1%}"),
    "saccade_count": ("Saccades", "{:+z.1%}"),
    "amplitude": ("Amplitude", "{:+z.1%}"),
    "blink_count": ("Blinks", "{:+z.1%}"),
    "fixation_shift_deg": ("Shift", "{:.2f}°"),
    "heat_map_correlation": ("Heat maps", "{:z.3f}"),
}


def cautions_for(strengths: Iterable[str]) -> list[str]:
    """Say what these strengths destroy, and what they do not hide."""
    used = set(strengths) - {"raw"}
    applies = {_MIXED: "mixed" in used, _UNMIXED: used != {"mixed"}, _STRONG: "strong" in used}
    return [*filter(applies.get, applies), _SYNTHETIC, _NO_PROOF]


@dataclass(frozen=True, eq=False, repr=False)
class Protection(Versioned):
    """What `assess_protection` found. ``print`` gives a summary.

    Attributes
    ----------
    figures : DataFrame
        One row for ``"raw"`` and one for each strength. ``risk`` is the best rank-1 accuracy, with
        its 95% interval from ``risk_low`` to ``risk_high``, and ``way`` says what gave it.
        ``dwell_moved`` is the share of a stimulus's dwell that changes cell, on a word-sized grid
        of 2° by 1.3°, averaged over the stimuli. ``saccade_count``, ``fixation_count``,
        ``blink_count``, the median ``fixation_duration`` and the median ``amplitude`` are changes,
        as shares of the raw number. ``fixation_shift_deg`` is the median shift of a fixation, and
        ``off_area`` the share that leave their cell; both are NaN for ``"mixed"``.
        ``heat_map_correlation`` is the median over the stimuli, for maps with a blur of 1°.
    attempts : DataFrame
        The ``rank1`` of each ``strength`` and ``model``, by whether people were ``enrolled`` from
        ``"raw"`` or ``"protected"`` gaze and whether the gaze was ``smoothed``.
    n_observers, n_probes : int
        The size of the test.
    disjoint : str
        What enrolment and probes do not share.
    simulated : bool
        Whether the data is simulated.
    notes : list of str
        The warnings of the run, and what was left out.
    run_risk : float or None
        The rank-1 accuracy from one run of three fixations, which is what mixing leaves whole.
    scanpaths : DataFrame or None
        The first fixations of one recording, by ``strength``, in degrees. The raw ones are among
        them, so do not publish it.

    See Also
    --------
    assess_protection : Make one.
    skgaze.reports.write_protection : Write it as a page with figures.
    """

    figures: pd.DataFrame
    attempts: pd.DataFrame
    n_observers: int
    n_probes: int
    disjoint: str
    simulated: bool
    notes: list[str]
    run_risk: float | None = None
    scanpaths: pd.DataFrame | None = None

    @property
    def chance(self) -> float:
        """The rank-1 accuracy of guessing."""
        return 1 / self.n_observers

    @property
    def protocol(self) -> str:
        """The test in words."""
        kind = "simulated observer" if self.simulated else "observer"
        return (
            f"The test has {counted(self.n_observers, kind)} (chance {self.chance:.1%}) and "
            f"{counted(self.n_probes, 'probe')}, each of another {self.disjoint} than the gaze "
            "that was enrolled. The risk is the share of probes that the best way of matching "
            "names. Luck lifts it a little over chance, and so do stimuli or groups of few people."
        )

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The results as text, by caption."""
        results = self.figures.rename_axis("Strength")
        interval = _texts(results["risk_low"], "{:.1%} to ") + _texts(results["risk_high"])
        risk = {"Risk": _texts(results["risk"]), "95%": interval, "Best way": results["way"]}
        use = {title: _texts(results[name], form) for name, (title, form) in _MEASURES.items()}
        best = self.attempts.pivot_table("rank1", ["model", "enrolled"], "strength", "max")
        best = best.reindex(columns=results.index).apply(_texts)
        best.index = pd.Index(
            [f"{model_title(model)}, enrolled from {gaze} gaze" for model, gaze in best.index],
            name="Model",
        )
        return {
            "Risk": pd.DataFrame(risk).reset_index(),
            "Usefulness: the change from the raw gaze": pd.DataFrame(use).drop("raw").reset_index(),
            "Each model, with or without smoothing": best.reset_index(),
        }

    @property
    def cautions(self) -> list[str]:
        """What is destroyed, and what the results cannot show."""
        return cautions_for(self.figures.index)

    def to_json(self) -> str:
        """Write the result as JSON.

        Returns
        -------
        str
            An object with ``strengths`` (the rows of `figures`), ``attempts``, ``chance``,
            ``cautions`` and the other attributes, but for the scanpaths.
        """
        names = "chance n_observers n_probes disjoint simulated run_risk cautions notes"
        fields = {name: getattr(self, name) for name in names.split()}
        fields["strengths"] = json.loads(self.figures.to_json(orient="index"))
        fields["attempts"] = json.loads(self.attempts.to_json(orient="records"))
        return json.dumps(fields, indent=2)

    def _risks(self) -> str:
        risks = ", ".join(f"{name} {risk:.1%}" for name, risk in self.figures["risk"].items())
        return f"{risks} (chance {self.chance:.1%})"

    def _report(self, pictures: Report | None = None) -> Report:
        report = Report("Risk against usefulness of protected gaze")
        report.lead(f"Probes named: {self._risks()}.")
        report.paragraph(self.protocol)
        (_, risk), (_, use), models = self.tables.items()
        figures = pictures.blocks if pictures else []
        report.heading("Risk")
        report.blocks += figures[:1]
        report.table(risk)
        if self.run_risk is not None:
            report.paragraph(
                "Mixing leaves runs of about three fixations whole. One such run alone names its "
                f"person {self.run_risk:.1%} of the time."
            )
        report.table(models[1], models[0])
        report.heading("Usefulness")
        report.table(use, "The change from the raw gaze")
        report.paragraph(
            "Dwell moved is the share of a stimulus's dwell that changes its word-sized area of 2° "
            "by 1.3°, over all people. Off area is the share of single fixations that leave "
            "theirs. Duration, amplitude and shift are medians. Heat maps are correlations after a "
            "blur of 1°, which speak for large areas only."
        )
        report.blocks += figures[1:]
        report.notes("Before you share it", self.cautions)
        report.notes("Notes", self.notes)
        return report

    def __repr__(self) -> str:
        return f"<Protection: risk {self._risks()}>"

    def __str__(self) -> str:
        return str(self._report())


def _texts(values: pd.Series, form: str = "{:.1%}") -> pd.Series:
    return values.map(lambda value: "-" if pd.isna(value) else form.format(value))


def assess_protection(
    recordings: Recordings,
    *,
    strengths: str | Iterable[str] = STRENGTHS,
    keep: str | Sequence[str] = (),
    detector: Any = "adaptive",
    max_observers: int = 60,
    n_jobs: int | None = None,
    random_state: Seed = 0,
    progress: bool = False,
) -> Protection:
    """Measure the risk against the usefulness, for each strength of `Deidentifier`.

    The gaze is split as `identify` splits it, and one or two folds are tested. The risk is the
    best rank-1 accuracy of three models: the pretrained one, the saccade model, and one of
    fixation timing and position alone. Each enrols, or is trained on, the raw gaze and then the
    protected gaze, and each is also tried after smoothing.

    Parameters
    ----------
    recordings : Recordings
        The raw gaze of at least two observers.
    strengths : str or list of str, default=("mixed", "light", "standard", "strong")
        The strengths to measure.
    keep : str or list of str, default=()
        As for `Deidentifier`.
    detector : str or callable, default="adaptive"
        As for `Deidentifier`. Protected gaze has no labels, so ``"adaptive"`` then measures it.
    max_observers : int, default=60
        Of more observers, so many are drawn at random. A smaller crowd gives a higher risk.
    n_jobs : int, optional
        The number of folds to fit at once.
    random_state : int, RandomState or Generator, default=0
        Seeds this trial of the protection. Files to be shared get other random numbers.
    progress : bool, default=False
        Show a progress bar, if standard error is a terminal.

    Returns
    -------
    Protection
        The results. Warnings about the data are collected in its ``notes``.

    See Also
    --------
    skgaze.reports.write_protection : Write the result as a page with figures.

    Examples
    --------
    >>> import skgaze as sg
    >>> raw = sg.datasets.simulate_observers(3, 2, random_state=0)
    >>> sg.assess_protection(raw, strengths="light").figures.index.tolist()
    ['raw', 'light']
    """
    check_recordings(recordings, detector, "assess_protection")
    check_scalar(max_observers, "max_observers", Integral, min_val=2)
    names = list(dict.fromkeys([strengths] if isinstance(strengths, str) else strengths))
    for name in names:
        check_strength(name)
    metadata, rng = recordings.metadata, generator(random_state)
    keep = kept_columns(metadata, keep)
    by_labels = isinstance(FixationRemover(detector).fit(recordings).detector_, LabelDetector)
    measuring = "adaptive" if by_labels else detector
    people = pd.factorize(metadata["observer"], sort=True)[0]
    chosen = np.isin(people, rng.permutation(people.max() + 1)[:max_observers])
    tried, events = {}, {}
    with collected() as notes:
        probes = draw_probes(recordings[chosen], random_state=rng)
        attempts = Attempts(probes, Identifiers(measuring), n_jobs)
        events["raw"] = _events(probes.X.compact().recordings, detector)
        for name in progress_bar(progress, ["raw", *names], desc="Measuring the risk"):
            step = Deidentifier(name, keep=keep, detector=detector, random_state=rng)
            protected = None if name == "raw" else probes.altered(step)
            with silenced():
                tried[name] = attempts.table(protected)
                if protected:
                    events[name] = _events(protected.X.recordings, measuring)
        with silenced():
            run_risk = _run_risk(probes, measuring) if "mixed" in names else None
    if not probes.has_degrees:
        notes.append("The pretrained model is left out: it needs degrees or a screen's geometry.")
    rows = {name: _best(tried[name]) | usefulness(events["raw"], events[name]) for name in tried}
    if "mixed" in rows:  # No fixation of a trace answers to one of the raw recording.
        rows["mixed"] |= {"fixation_shift_deg": np.nan, "off_area": np.nan}
    ways = pd.concat(tried, names=["strength"]).reset_index().replace({"altered": "protected"})
    return Protection(
        figures=pd.DataFrame.from_dict(rows, orient="index"),
        attempts=ways[["strength", "model", "enrolled", "smoothed", "rank1"]],
        n_observers=len(np.unique(probes.y)),
        n_probes=attempts.n_probes,
        disjoint=probes.disjoint,
        simulated="dataset" in metadata and bool((metadata["dataset"] == "simulated").any()),
        notes=[*notes, *(f"Left out: {text}" for text in probes.left_out)],
        run_risk=run_risk,
        scanpaths=_example(events),
    )


def _best(ways: pd.DataFrame) -> dict[str, Any]:
    if ways.empty:
        raise ValueError(
            "No model finds enough events in this gaze, so its risk cannot be measured. Check the "
            "unit and the rate with skgaze inspect."
        )
    best = ways.iloc[ways["rank1"].argmax()]
    risk = {f"risk{end}": best[f"rank1{end}"] for end in ("", "_low", "_high")}
    return risk | {"way": best["way"]}


def _run_risk(probes: Probes, detector: Any) -> float | None:
    """Name single rows of the timing model, each of which describes a run of three fixations."""
    rows = fixation_rows(probes.X, detector)
    tested = probes.folds == probes.folds.min()
    train, test = (np.flatnonzero(side & (rows.sizes > 0)) for side in (~tested, tested))
    if len(set(probes.y[train])) < 2 or not len(test):
        return None
    model = fixation_classifier().fit([rows[i] for i in train], probes.y[train])
    runs = np.concatenate([rows[i] for i in test])
    people, step = probes.y[test].repeat(rows.sizes[test]), len(runs) // _MOST_RUNS + 1
    return float(np.mean(model.predict(list(runs[::step, None])) == people[::step]))


def _events(recordings: Recordings, detector: Any) -> pd.DataFrame:
    """List the events, on the scale that `Deidentifier` assumes if the geometry is unknown."""
    if degrees_per_unit(recordings.unit, recordings.screen) is None:
        recordings = recordings.apply(in_degrees).replace(unit="deg")
    rates = np.nan_to_num(recordings.sampling_rates, nan=ASSUMED_RATE)
    table = event_table(recordings, detector)
    interval = 1000 / rates[table["recording"]]
    by_samples = {
        "onset_ms": table["first_sample"] * interval,
        "duration_ms": (table["last_sample"] - table["first_sample"]) * interval,
    }
    return table.fillna(by_samples)


def _example(events: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Give the first fixations of a recording that has a usual number of them."""
    tables = {name: table[table["event"] == "fixation"] for name, table in events.items()}
    counts = tables["raw"]["recording"].value_counts()
    usual = counts.index[len(counts) // 2 :][:1]
    parts = {
        name: table.loc[table["recording"].isin(usual), [*_PLACE, "duration_ms"]][:_FIXATIONS_SHOWN]
        for name, table in tables.items()
    }
    return pd.concat(parts, names=["strength"]).reset_index("strength").reset_index(drop=True)


def usefulness(raw: pd.DataFrame, protected: pd.DataFrame) -> dict[str, float]:
    """Compare two event tables of the same recordings. Changes are shares of the raw number."""
    changes = _totals(protected) / _totals(raw).replace(0, np.nan) - 1
    before, after = (table[table["event"] == "fixation"] for table in (raw, protected))
    return changes.to_dict() | {
        "dwell_moved": _dwell_moved(before, after),
        **_shifts(before, after),
        "heat_map_correlation": _heat_map_correlation(before, after),
    }


def _totals(events: pd.DataFrame) -> pd.Series:
    saccades, fixations = (events[events["event"] == kind] for kind in ("saccade", "fixation"))
    totals = {
        "saccade_count": len(saccades),
        "fixation_count": len(fixations),
        "blink_count": (events["event"] == "blink").sum(),
        "fixation_duration": fixations["duration_ms"].median(),
        "amplitude": saccades["amplitude"].median(),
    }
    return pd.Series(totals, dtype=float)


def _dwell_moved(before: pd.DataFrame, after: pd.DataFrame) -> float:
    """Give the mean over the stimuli of the dwell that the two maps of shares do not share."""

    def shares(fixations: pd.DataFrame) -> pd.Series:
        cells = np.floor(fixations[_PLACE] / _WORD_DEG).assign(stimulus=fixations["stimulus"])
        dwell = fixations["duration_ms"].groupby([cells[c] for c in cells], observed=True).sum()
        return dwell / dwell.groupby("stimulus", observed=True).transform("sum")

    raw = shares(before)
    lacking = (raw - shares(after).reindex(raw.index, fill_value=0)).clip(lower=0)
    return float(lacking.groupby("stimulus", observed=True).sum().mean())


def _shifts(before: pd.DataFrame, after: pd.DataFrame) -> dict[str, float]:
    """Pair each raw fixation with the last protected one that began by its middle."""
    middles = before.assign(onset_ms=before["onset_ms"] + before["duration_ms"] / 2)
    columns = ["recording", "onset_ms", *_PLACE]
    sides = (table[columns].sort_values("onset_ms") for table in (middles, after))
    pairs = pd.merge_asof(*sides, on="onset_ms", by="recording", suffixes=("", "_new")).dropna()
    old, new = pairs[_PLACE], pairs[[f"{axis}_new" for axis in _PLACE]].to_numpy()
    return {
        "fixation_shift_deg": float(np.sqrt(((old - new) ** 2).sum(axis=1)).median()),
        "off_area": float((old // _WORD_DEG != new // _WORD_DEG).any(axis=1).mean()),
    }


def _heat_map_correlation(before: pd.DataFrame, after: pd.DataFrame) -> float:
    """Give the median over the stimuli, of maps that pool the observers' time."""
    protected = dict(list(after.groupby("stimulus", observed=True)))
    correlations = []
    for stimulus, raw in before.groupby("stimulus", observed=True):
        # Stray fixations must not add empty cells, on which any two maps agree.
        low, high = raw[_PLACE].quantile([0.005, 0.995]).to_numpy() + np.array([[-2], [2]])
        maps = [_heat_map(part, low, high) for part in (raw, protected.get(stimulus, raw[:0]))]
        correlations.append(np.corrcoef(maps)[0, 1] if maps[0].any() and maps[1].any() else 0.0)
    return float(pd.Series(correlations, dtype=float).median())


def _heat_map(fixations: pd.DataFrame, low: Any, high: Any) -> Any:
    cells = np.minimum(np.ceil((high - low) / _HEAT_CELL_DEG), _MOST_HEAT_CELLS).astype(int)
    places, extent = fixations[_PLACE].to_numpy(), list(zip(low, high, strict=True))
    dwell = np.histogramdd(places, cells, extent, weights=fixations["duration_ms"])[0]
    return gaussian_filter(dwell, _HEAT_SIGMA_DEG * cells / (high - low), mode="constant").ravel()
