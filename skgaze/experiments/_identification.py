"""What `identify` found, in numbers and in sentences that claim only what was tested."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._pickling import Versioned
from .._report import Block, Report
from .._text import counted, listing
from ..inspection import copies_as_json, describe_copies
from ._folds import Probes, observer_rates, rates_differ_by_observer
from ._identifiers import model_title

_SPLITS = {"stimulus": "stimuli", "session": "sessions", "window": "stretches of time"}
_LEVELS = {"noise_deg": "Added noise (degrees)", "sampling_rate": "Sampling rate (Hz)"}
_CONTROLS = {
    "timing": "fixation timing and position",
    "noise": "fixation noise alone",
    "shuffled": "shuffled labels",
}
_PLAIN_KEYS = (
    *("n_recordings", "n_folds", "disjoint", "split_reason", "simulated", "detector", "seed"),
    *("version", "best_model", "countermeasures", "risk", "early_late"),
    *("audit", "cautions", "left_out", "notes"),
)
_COUNTERED = ("resampled:", "smoothed:")
_NO_COPIES = (
    "No recording was found to be a copy of another, whether exact, shifted, rescaled, "
    "rounded, trimmed or lightly noised. Recordings of under 20 samples are not compared."
)


@dataclass(frozen=True, eq=False, repr=False)
class Identification(Versioned):
    """What `identify` found. ``print`` gives the summary that ``skgaze identify`` shows.

    Attributes
    ----------
    figures : DataFrame
        One row per model, the main one first: your own, ``saccades``, ``gpd`` and ``pretrained``,
        then the audit's ``timing`` and ``noise``, counter-measures such as ``resampled:30`` and
        ``smoothed:saccades``, and ``shuffled`` (``shuffled:name`` for your further models). The
        columns are ``rank1`` and ``eer``, the ends ``_low`` and ``_high`` of their 95% intervals
        over observers (NaN for shuffled labels), and ``d_prime``.
    y_true : ndarray of shape (n_probes,)
        The observer of each probe.
    scores : DataFrame of shape (n_probes, n_observers)
        The main model's held-out scores.
    n_recordings, n_folds : int
        The recordings, or windows, in use, and the folds.
    disjoint : str
        What the folds do not share.
    probe_seconds : float
        The median duration of a probe; NaN without a sampling rate.
    simulated : bool
        Whether the data is simulated.
    shuffled_limit : float
        The rank-1 accuracy up to which luck explains ``shuffled``; NaN without the audit.
    cautions : list of str
        What besides the person may explain the result.
    left_out : list of str
        What could not be used, and why.
    notes : list of str
        The warnings of the run.
    split_reason : str
        Why the data was split by `disjoint`.
    model_scores : dict of DataFrame
        The held-out scores of each row of `figures`, but for shuffled labels. Their index is the
        position in `y_true`; of many probes, the controls score only the first folds.
    own_models : tuple of str
        The names of your own models.
    differences : DataFrame
        The main model's ``rank1`` and ``eer`` minus each other model's, with the ends ``_low``
        and ``_high`` of 95% intervals that are paired by observer.
    folds : DataFrame
        For each fold, what was ``held_out``, ``n_observers``, ``n_probes`` and the main ``rank1``.
    copies : DataFrame
        As from `skgaze.find_copies`.
    countermeasures : tuple of str or None
        What the audit tried against noise; None without the audit.
    curves : dict of DataFrame or None
        If asked for, the main model's results by ``"sampling_rate"``, and by ``"noise_deg"``
        those of the best ``way`` of matching.
    detector, version : str
        The detector of the built-in models, and the version of skgaze.
    seed : int or None
        The ``random_state``, if it was a number.
    early_late : dict or None
        For data from one sitting, the main model's results from its first third to its last, with
        ``n_observers``, ``n_probes``, ``chance`` and the source of the ``order``. It is empty if
        the order is unknown, and None if it was not tried.

    See Also
    --------
    identify : Make one.
    skgaze.reports.write_identification : Write it as a page with plots.
    """

    figures: pd.DataFrame
    y_true: NDArray[Any]
    scores: pd.DataFrame
    n_recordings: int
    n_folds: int
    disjoint: str
    probe_seconds: float
    simulated: bool
    shuffled_limit: float
    cautions: list[str]
    left_out: list[str]
    notes: list[str]
    split_reason: str = ""
    model_scores: dict[str, pd.DataFrame] | None = None
    own_models: tuple[str, ...] = ()
    differences: pd.DataFrame | None = None
    folds: pd.DataFrame | None = None
    copies: pd.DataFrame | None = None
    countermeasures: tuple[str, ...] | None = None
    curves: dict[str, pd.DataFrame] | None = None
    detector: str = ""
    version: str = ""
    seed: int | None = None
    early_late: dict[str, Any] | None = None

    @property
    def rank1(self) -> float:
        """The main model's rank-1 accuracy."""
        return float(self.figures["rank1"].iloc[0])

    @property
    def chance(self) -> float:
        """The rank-1 accuracy of guessing."""
        return 1 / self.scores.shape[1]

    @property
    def best_model(self) -> str:
        """The row of `figures` that names the most probes, shuffled labels aside."""
        shuffled = self.figures.index.str.partition(":").get_level_values(0) == "shuffled"
        return str(self.figures["rank1"][~shuffled].idxmax())

    @property
    def risk(self) -> str:
        """What the results say, and cannot say, about the risk of sharing the data."""
        rank1s, best = self.figures["rank1"], self.best_model
        text = (
            f"The best row of the first table names {rank1s[best]:.1%} ({self.title(best)}). That "
            "is a lower bound on the risk: a better model, or more data, may name more people, so "
            "a low result does not make the data safe to share."
        )
        if not self.countermeasures and "noise_deg" in (self.curves or {}):
            return f"{text} Smoothing, which counters noise, was tried for the noise curve only."
        if not self.countermeasures:
            return f"{text} No counter-measure against noise was tried."
        main = rank1s.index[0]
        helped = any(
            rank1 > rank1s.get(name.partition(":")[2], rank1s[main])
            for name, rank1 in rank1s.items()
            if name.startswith(_COUNTERED)
        )
        helped |= main.startswith(_COUNTERED)  # Without it, the main model could not be trained.
        return (
            f"{text} Against noise, the audit tried {' and '.join(self.countermeasures)}, which "
            f"{'helped' if helped else 'did not help'}."
        )

    @property
    def _all_scores(self) -> dict[str, pd.DataFrame]:
        return self.model_scores or {self.figures.index[0]: self.scores}

    @property
    def _leader(self) -> str:
        """Your first model, or else the built-in one that names the most."""
        rank1s = self.figures["rank1"]
        rivals = [] if self.own_models else ["gpd", "pretrained"]
        return str(rank1s[[rank1s.index[0], *rank1s.index.intersection(rivals)]].idxmax())

    @property
    def headline(self) -> str:
        """The result in one sentence: your first model's, or else the best built-in model's."""
        data, leader = " on simulated data" if self.simulated else "", self._leader
        text = (
            f"Rank-1 accuracy{data}: {self.figures['rank1'][leader]:.1%} (chance {self.chance:.1%})"
        )
        if leader == (main := self.figures.index[0]):
            return text
        first, second = (_in_sentence(self.title(name)) for name in (leader, main))
        return f"{text} with {first}; {self.rank1:.1%} with {second}"

    @property
    def protocol(self) -> str:
        """The data and the split in words."""
        n_probes, n_observers = self.scores.shape
        length = "" if math.isnan(self.probe_seconds) else f" of about {self.probe_seconds:.0f} s"
        why = f" The split is by {self.disjoint}, as {self.split_reason}."
        return (
            f"{counted(n_observers, 'simulated observer' if self.simulated else 'observer')}, "
            f"{counted(self.n_recordings, 'window' if self.disjoint == 'window' else 'recording')}"
            f"; {counted(n_probes, 'probe')}{length}, in {self.n_folds} folds with disjoint "
            f"{_SPLITS.get(self.disjoint, self.disjoint)}.{why if self.split_reason else ''}"
        )

    @property
    def summary(self) -> pd.DataFrame:
        """The results as text, with a row for chance."""
        table = _as_text(self.figures.rename(index=self.title), "Model")
        table.loc[len(table)] = ["Chance", f"{self.chance:.1%}", "", "50.0%", ""]
        sizes = [len(self._all_scores.get(name, ())) for name in self.figures.index]
        if any(0 < size < len(self.scores) for size in sizes):
            table["Probes"] = [f"{size:,}" if size else "" for size in [*sizes, 0]]
        return table

    @property
    def details(self) -> dict[str, pd.DataFrame]:
        """The differences, the sessions and the curves as text, by caption."""
        tables, main = {}, self.title(self.figures.index[0])
        if self.differences is not None and len(self.differences):
            caption = f"{main} minus each other model, paired by observer"
            tables[caption] = _as_text(self.differences.rename(index=self.title), "Model", "+.1%")
        if self.folds is not None and self.disjoint == "session":
            names = ["Session held out", "Observers", "Probes", "Rank-1"]
            folds = self.folds.assign(rank1=self.folds["rank1"].map("{:.1%}".format))
            tables[f"{main}, trained on the other sessions"] = folds.set_axis(names, axis=1)
        if self.early_late:
            caption = f"{main}, early against late: {counted(self.early_late['n_probes'], 'probe')}"
            rows = pd.DataFrame([self.early_late], index=["First third, then last third"])
            tables[caption] = _as_text(rows, "Trained, then tested")
        for level, curve in (self.curves or {}).items():
            n_observers, n_probes = round(1 / curve["chance"][0]), curve["n_probes"][0]
            what = "The best way of matching" if "way" in curve else f"{main}, trained and tested"
            caption = (
                f"{what} {'with noise' if level == 'noise_deg' else 'by rate'}"
                f": {n_probes} probes, {n_observers} observers (chance {1 / n_observers:.1%})"
            )
            table = _as_text(curve.set_index(level).rename(index="{:g}".format), _LEVELS[level])
            if "way" in curve:
                table = table.iloc[:, :3].assign(**{"Best way": curve["way"]})
            tables[caption] = table
        return tables

    @property
    def audit(self) -> list[str]:
        """What the controls and the cautions say about the result."""
        return [finding.text for finding in self._findings()]

    def title(self, name: str) -> str:
        """Give the name under which a model is shown.

        Parameters
        ----------
        name : str
            A row of `figures`.

        Returns
        -------
        str
            Your own models keep their names.
        """
        kind, _, detail = name.partition(":")
        if name in self.own_models:
            return name
        if kind == "resampled":
            return f"Audit: resampled to {detail} Hz"
        if kind == "smoothed":
            model = detail if detail in self.own_models else _in_sentence(model_title(detail))
            return f"Audit: smoothed, {model}"
        if kind in _CONTROLS:
            return f"Audit: {_CONTROLS[kind]}" + (f", {detail}" if detail else "")
        return model_title(name)

    def to_json(self) -> str:
        """Write the result as JSON.

        Returns
        -------
        str
            An object in which accuracies and error rates are shares from 0 to 1. ``model``,
            ``rank1`` and ``eer`` are the main model's, and ``chance`` is one over ``n_observers``.
            ``models`` has the rows of `figures`, and ``best_model``, ``best_rank1`` and ``risk``
            give the lower bound on the risk. ``copies`` lists each group of copies by observer,
            stimulus and session. ``n_probes`` counts the probes, and the other keys hold the
            attributes of their names.
        """
        fields = {
            "rank1": self.rank1,
            "chance": self.chance,
            "eer": float(self.figures["eer"].iloc[0]),
            "model": self.figures.index[0],
            "n_observers": self.scores.shape[1],
            "n_probes": len(self.scores),
            "probe_seconds": None if math.isnan(self.probe_seconds) else self.probe_seconds,
            "models": _plain(self.figures, "index"),
            "best_rank1": float(self.figures["rank1"][self.best_model]),
            "differences": _plain(self.differences, "index"),
            "folds": _plain(self.folds),
            "copies": copies_as_json(self.copies),
            "curves": self.curves and {name: _plain(rows) for name, rows in self.curves.items()},
            "shuffled_limit": None if math.isnan(self.shuffled_limit) else self.shuffled_limit,
        }
        return json.dumps(fields | {name: getattr(self, name) for name in _PLAIN_KEYS}, indent=2)

    def __repr__(self) -> str:
        return f"<Identification: {self.headline}>"

    def __str__(self) -> str:
        return str(self._report())

    def _report(self, pictures: Report | None = None) -> Report:
        report = Report("How identifiable are these observers?")
        report.lead(self.headline)
        report.paragraph(f"{self.protocol} The 95% intervals are over observers.")
        report.table(self.summary)
        for caption, table in self.details.items():
            report.table(table, caption)
        report.heading("Is it the person, or the set-up?")
        report.blocks += self._findings()
        report.heading("Is it safe to share?")
        report.warning(self.risk)
        report.note(
            "Gaze that identifies people is biometric personal data. Share it as such. The command "
            "skgaze protect lowers the risk, and measures what is left."
        )
        report.blocks += pictures.blocks if pictures else []
        report.notes("Left out", self.left_out)
        report.notes("Notes", self.notes)
        return report

    def _findings(self) -> Iterator[Block]:
        """Give each check's outcome, as one that was passed, as a warning, or as a plain note."""
        if "noise" in self.figures.index:
            yield self._on_noise()
        for name, rank1 in self.figures["rank1"].items():
            control, _, model = name.partition(":")
            if control == "shuffled":
                yield self._on_shuffle(rank1, model)
        if self.copies is not None and self.copies.empty:
            yield Block("passed", _NO_COPIES)
        if self.early_late is not None:
            yield self._on_order(self.early_late)
        yield from (Block("warning", caution) for caution in self.cautions)

    def _on_noise(self) -> Block:
        noise, n_tried = self.figures.loc["noise"], len(self._all_scores.get("noise", self.scores))
        part = f" of the {n_tried:,} probes tried" if n_tried < len(self.scores) else ""
        text = f"Fixation noise alone names {noise['rank1']:.1%}{part}."
        if noise["rank1_low"] <= self.chance:
            return Block("passed", f"{text} That is not clearly above chance.")
        verdict = ". Noise mostly reflects the set-up, so some of the main result may too."
        if self.disjoint == "session":
            verdict = (
                ", so something in the noise outlasts a sitting: the eye itself, glasses, or a "
                "set-up that each person had every time."
            )
        return Block("warning", f"{text} That is above chance{verdict}")

    def _on_shuffle(self, rank1: float, model: str) -> Block:
        text = (
            f"Shuffled labels name {rank1:.1%}{f' with {model}' if model else ''}. With these "
            f"probes luck can give up to {self.shuffled_limit:.1%}, so"
        )
        if rank1 > self.shuffled_limit:
            return Block("warning", f"{text} something leaks.")
        return Block(
            "passed",
            f"{text} the test labels do not seem to reach the model. This control cannot see "
            "copies or a shared set-up.",
        )

    def _on_order(self, found: dict[str, Any]) -> Block:
        if not found:
            return Block(
                "note",
                "Early was not tested against late, since the order of the recordings is unknown. "
                "Training and test data may alternate in time, which flatters a model. Timestamps "
                "on one clock, or a column 'trial' or 'order' of numbers, would tell the order.",
            )
        text = (
            "Early against late: trained on the first third of each sitting, the main model names "
            f"{found['rank1']:.1%} in the last third (chance {found['chance']:.1%}; in the order "
            f"of {found['order']}). That is"
        )
        if found["rank1_high"] >= self.rank1:
            return Block("passed", f"{text} not clearly below its result in the first table.")
        return Block(
            "warning",
            f"{text} clearly below its result in the first table: either something drifts during "
            "the sitting, or the model needs more than a third of the data.",
        )


def cautions(probes: Probes) -> list[str]:
    """Name what, besides the person, could tell these observers apart."""
    metadata, disjoint, found = probes.usable, probes.disjoint, []
    if "session" not in metadata or metadata.groupby("observer")["session"].nunique().max() < 2:
        found.append(
            "All of each observer's data is from one sitting, as far as the data says, so these "
            "results cannot separate the person from that day's calibration, seat and lighting. "
            "That takes a second session. On BioEye 2015, which has one, people are recognised "
            "across sittings and a year later, where fixation noise alone names half at best."
        )
    elif disjoint != "session":
        found.append(
            "Training and test data share sittings, so the set-up helps. Split by session "
            "(--disjoint session) to test recognition at another sitting."
        )
    elif (share := _private_stimuli(metadata).mean()) > 0.1:
        found.append(
            f"{share:.0%} of the recordings are of a stimulus that one observer alone saw, in "
            "several sessions. The stimulus may name that observer."
        )
    if disjoint == "window":
        found.append("Training and test data are parts of the same recordings, apart in time only.")
    if rates_differ_by_observer(metadata):
        rates = observer_rates(metadata).sort_values()
        unusual = (np.log(rates / rates.median()).abs()).sort_values(ascending=False)
        names = unusual.index[unusual > unusual.max() / 2]
        found.append(
            f"The sampling rate differs by observer, from {rates.min():.0f} to {rates.max():.0f} "
            f"Hz (least usual: {listing(names)}). Resampling does not remove all traces of the "
            "equipment, so it may name them."
        )
    return [*found, *describe_copies(probes.copies, "were kept on one side of every split")]


def _private_stimuli(metadata: pd.DataFrame) -> pd.Series:
    viewers = metadata.groupby("stimulus")[["observer", "session"]].transform("nunique")
    return (viewers["observer"] == 1) & (viewers["session"] > 1)


def _in_sentence(title: str) -> str:
    return title[0].lower() + title[1:]


def _as_text(figures: pd.DataFrame, heading: str, form: str = ".1%") -> pd.DataFrame:
    table = {heading: list(figures.index)}
    for name, title in (("rank1", "Rank-1"), ("eer", "EER")):
        rows = figures.reindex(columns=[name, f"{name}_low", f"{name}_high"]).to_numpy()
        table[title] = ["" if math.isnan(value) else f"{value:{form}}" for value, _, _ in rows]
        table[f"{title}, 95%"] = [
            "" if math.isnan(low) else f"{low:{form}} to {high:{form}}" for _, low, high in rows
        ]
    return pd.DataFrame(table)


def _plain(table: pd.DataFrame | None, orient: str = "records") -> Any:
    return None if table is None else json.loads(table.to_json(orient=orient, double_precision=15))
