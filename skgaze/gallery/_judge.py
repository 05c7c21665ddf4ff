"""All that a fitted gallery holds, and how it decides with that."""

import hashlib
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import NotFittedError

from .._text import counted, listing
from .._warnings import silenced, warn
from ..containers import Recordings, Trials
from ..exceptions import LeakageWarning
from ..inspection import (
    NO_FINGERPRINT,
    Fingerprint,
    find_originals,
    fingerprints,
    is_copy,
    moves_like_an_eye,
)
from ..models import check_labels
from ._calibrator import Calibration, Findings, TailCalibrator
from ._embedders import SACCADES, SECONDS, Embedder, Floats
from ._mistakes import differences, likely_mistake, mistake_behind_a_failure
from ._scorer import Scores, SiteScorer, is_poor
from ._setups import RATE, Spread
from ._sites import Matcher
from ._templates import Person, Probes, as_input, encode_names, fingerprint_of

TOO_LITTLE, NO_MATCH = "not enough evidence", "no match"
COPY, UNPROVEN = "copy of the enrolment", "no safe threshold"
_MOST_TO_DIAGNOSE = 4
_PASSED_IN_VAIN = 0.0025  # The share of strangers whom the undoing of one mistake may let pass.


class Training(NamedTuple):
    """The training people, in forms that outlast their removal without naming them."""

    salt: bytes = b""
    digests: frozenset[bytes] = frozenset()
    gaze: Fingerprint = NO_FINGERPRINT

    def joined_by(self, names: Iterable[Any], prints: Iterable[Fingerprint]) -> Self:
        """Add these people, and this gaze."""
        gaze = np.concatenate([self.gaze, *prints])
        salt = self.salt or hashlib.blake2b(gaze.tobytes(), digest_size=16).digest()
        return type(self)(salt, self.digests | {_digest(salt, as_text(n)) for n in names}, gaze)

    def holds(self, X: Any, y: Any) -> NDArray[np.bool_]:
        """Tell which trials are of a person whose name or gaze was in the training data."""
        names, codes = encode_names(y, len(X))
        # Pickles of earlier releases hold the digests of exact names.
        digests = ({_digest(self.salt, form) for form in (n, as_text(n))} for n in names)
        known = np.array([not found.isdisjoint(self.digests) for found in digests])
        if isinstance(X, Trials) and len(self.gaze):
            known[codes[find_originals(fingerprints(X), [self.gaze]) >= 0]] = True
        return known[codes]


@dataclass(eq=False)
class GalleryState:
    """A gallery's parts and people. A change makes a new state, so a failure changes nothing."""

    embedders: tuple[Embedder, ...]
    scorer: SiteScorer
    calibrator: TailCalibrator
    people: dict[Any, Person] = field(default_factory=dict)
    cohort: dict[Any, Floats] = field(default_factory=dict)
    calibration: Calibration | None = None
    findings: tuple[Findings, ...] = ()  # What a calibration showed before it lost people.
    training: Training = field(default_factory=Training)

    def with_people(self, people: dict[Any, Person]) -> Self:
        """Give the state with these people, in sorted order."""
        if len({isinstance(name, str) for name in people}) > 1:
            raise TypeError("The enrolled names must be all text or all numbers; convert y.")
        return replace(self, people={name: people[name] for name in sorted(people)})

    @property
    def widths(self) -> list[int | None]:
        """The length of each view's vectors, where anything shows it."""
        if self.people:
            example = next(iter(self.people.values()))[0].whole
        elif self.calibration:
            example = self.calibration.probes
        else:
            return self.scorer._widths
        return [view.vectors.shape[1] for view in example.views]


def as_text(name: Any) -> str:
    """Write a name alike whether it was read as text or as a number, and in any letter case."""
    return re.sub(r"^0+(?=\d+$)", "", str(name).strip().casefold().removesuffix(".0"))


def _digest(salt: bytes, name: Any) -> bytes:
    salted = salt + repr(name).encode(errors="backslashreplace")
    return hashlib.blake2b(salted, digest_size=8).digest()


class Decisions(NamedTuple):
    """For each probe: the claimed or the best person, and what speaks for them."""

    columns: NDArray[np.intp]
    scores: Scores
    best: NDArray[np.intp]
    threshold: Floats
    saccades: Floats
    needed: NDArray[np.intp]
    unproven: NDArray[np.bool_]
    originals: NDArray[np.intp]  # Whose enrolment each probe copies, or -1.

    @property
    def copied(self) -> NDArray[np.bool_]:
        """Whether each probe copies an enrolment."""
        return self.originals >= 0

    def suspects(self, row: int) -> list[int]:
        """List whose gaze a probe may copy. One that passes may be of its person's second name."""
        fails = self.scores.values[row] < self.threshold[row]  # Never, without a threshold.
        return list({self.columns[row]} if fails else {self.columns[row], self.best[row]})

    @property
    def reasons(self) -> NDArray[np.str_]:
        """Why each probe does not pass, or an empty text."""
        answers = self.needed > 0, self.copied, self.unproven, self.scores.values >= self.threshold
        return np.select(answers, [TOO_LITTLE, COPY, UNPROVEN, ""], NO_MATCH)  # A NaN never passes.

    @property
    def passed(self) -> NDArray[np.bool_]:
        """Whether nothing speaks against each probe."""
        return self.reasons == ""


class Judge:
    """Embeds, scores and decides. What it works out it keeps, so its state must not change."""

    def __init__(self, state: GalleryState, adapt_from: float, min_saccades: int) -> None:
        self.state, self.adapt_from, self.min_saccades = state, adapt_from, min_saccades
        self.names = np.array(list(state.people))
        self._places = {name: column for column, name in enumerate(state.people)}

    def of(self, state: GalleryState) -> "Judge":
        """Give a judge of another state, with the same settings."""
        return Judge(state, self.adapt_from, self.min_saccades)

    @cached_property
    def matcher(self) -> Matcher:
        """The scorer, ready for the people."""
        state = self.state
        if not state.people:
            raise ValueError("Nobody is enrolled; enrol people first.")
        return Matcher(state.scorer, state.embedders, state.people, self.adapt_from)

    def examine(self, X: Any, claims: ArrayLike | None, threshold: Any) -> tuple[Probes, Decisions]:
        """Decide on what `as_input` gave, with every check that its gaze allows."""
        probes, prints = self.embed_once(X)
        found = self.decide(probes, claims, threshold)
        if prints and self.counts_saccades:
            found.needed[~moves_like_an_eye(X)] = self.minimum
        for row, fingerprint in enumerate(prints):
            copied = (c for c in found.suspects(row) if is_copy(fingerprint, self.gaze_of([c])))
            found.originals[row] = next(copied, -1)
        if prints:
            self.warn_of_mistakes(X, probes, found, "search" if claims is None else "claim")
        self.warn_of_doubts(found.columns, found.unproven)
        return probes, found

    def embed(self, X: Any) -> Probes:
        """Embed trials or a table."""
        probes = Probes.of(self.state.embedders, as_input(self.state.embedders, X))
        self.check_widths(probes)
        return probes

    def embed_once(self, X: Any) -> tuple[Probes, list[Fingerprint]]:
        """Embed what `as_input` gave, counting repeated gaze once. Give its fingerprints too."""
        probes = Probes.of(self.state.embedders, X)
        self.check_widths(probes)
        if not isinstance(X, Trials):
            return probes, []
        prints = fingerprints(X)
        return probes.counted_once(prints, "probe"), prints

    def decide(self, probes: Probes, claims: ArrayLike | None, threshold: Any) -> Decisions:
        """Test each probe's claim or, without claims, its best match. Copies are not noticed.

        Give one threshold, or one for each person.
        """
        claimed = None if claims is None else self.claimed(claims, probes.size)
        scores, best = self.matcher.compare_with(probes, claimed)
        columns = best if claimed is None else claimed
        threshold = np.broadcast_to(threshold, len(self.names))[columns]
        evidence = probes.views[0].evidence, self.needed(probes)
        originals = np.full(probes.size, -1)
        unproven = self.unproven[columns] | self._untried(probes, columns)
        return Decisions(columns, scores, best, threshold, *evidence, unproven, originals)

    def _untried(self, probes: Probes, columns: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Tell which claims on templates without a set-up come from one that nothing vouches for.

        Such a template may be from any tracker, and on a poor one it matches every stranger.
        """
        scorer, calibration = self.state.scorer, self.state.calibration
        if not (untried := self.matcher.lacks_setup[columns]).any() or not self.is_calibrated:
            return np.zeros_like(untried)
        is_poor_here = is_poor(scorer, probes.setups)
        if not calibration:
            return untried & is_poor_here
        among_too_few = self.matcher.among_too_few[columns]
        if not calibration.probes.seconds.any():
            cosines = self.matcher.cosines(probes, calibration.probes)  # It has no set-up either.
            return untried & is_poor_here & (among_too_few | (np.quantile(cosines, 0.1, 1) <= 0))
        spread = Spread.of(*calibration.probes[1:], scorer._units)
        gaps = np.subtract.outer(probes.setups[:, RATE], calibration.probes.setups[:, RATE])
        has_rate = (np.abs(gaps) < scorer.tolerances[RATE]).any(axis=1)
        untried &= (spread.offsets(*probes[1:]) >= scorer.far_offset) | ~has_rate
        return untried & (is_poor_here | among_too_few)

    def table(self, decisions: Decisions, *, searched: bool) -> pd.DataFrame:
        """Lay decisions out as `Gallery.decide` gives them."""
        yes, no = ("match", "none of these") if searched else ("accept", "reject")
        reasons = decisions.reasons
        table = {
            "answer": np.select([reasons == "", reasons == TOO_LITTLE], [yes, TOO_LITTLE], no),
            "observer": self.names[decisions.columns],
            "score": decisions.scores.values,
            "threshold": decisions.threshold,
            "saccades": decisions.saccades.astype(int),
            "saccades_needed": decisions.needed,
            "log_likelihood_ratio": self.log_ratios(decisions),
            "reason": pd.Series([reason or None for reason in reasons.tolist()], dtype=object),
        }
        for name, scores in zip(self._view_names(), decisions.scores.views, strict=True):
            table[f"score_{name}"] = scores
        return pd.DataFrame(table).rename_axis("probe")

    def _view_names(self) -> list[str]:
        words = {SACCADES: "saccades", SECONDS: "network"}
        names = [words.get(e.evidence_unit or "", e.kind.lower()) for e in self.state.embedders]
        return [f"{name}{i}" if names.count(name) > 1 else name for i, name in enumerate(names)]

    @cached_property
    def findings(self) -> Findings | None:
        """What the calibration shows, or showed when it had more pairs of people."""
        state, shown = self.state, list[Findings | None](self.state.findings)
        if state.people:
            site_of = self.matcher.nearest_site
            shown = [kept for kept in state.findings if kept.is_raw == site_of(kept.setup).is_raw]
        if state.people and state.calibration:
            shown.insert(0, state.calibrator._findings(self.calibration_matcher, state.calibration))
        return max(filter(None, shown), key=lambda found: found.n_pairs, default=None)

    @cached_property
    def calibration_matcher(self) -> Matcher:
        """The scorer without what was added to templates from the calibration's own gaze.

        `update` takes the best probes, so to leave those out instead would keep only the worst.
        """
        state = self.state
        later = [addition for person in state.people.values() for addition in person[1:]]
        if not (later and state.calibration and state.calibration.fingerprints):
            return self.matcher
        found = find_originals([one.fingerprint for one in later], state.calibration.fingerprints)
        spent = set(compress(later, found >= 0))
        people = {name: tuple(a for a in p if a not in spent) for name, p in state.people.items()}
        return self.of(state.with_people(people)).matcher if spent else self.matcher

    @property
    def is_calibrated(self) -> bool:
        """Whether there is a threshold."""
        return bool(self.state.calibrator.lowest_rate or self.findings)

    @cached_property
    def unproven(self) -> NDArray[np.bool_]:
        """For whom no threshold is known to hold."""
        matcher, found = self.matcher, np.zeros(len(self.names), bool)
        if self.state.calibrator.lowest_rate:
            return matcher.unlike_the_rest | (matcher.among_too_few & (not self.findings))
        return matcher.are_raw_elsewhere(self.findings.setup) if self.findings else found

    def threshold(self, rate: float, per: str) -> float:
        """Give the score that this share of false claims, or of strangers' searches, reaches."""
        found, usual = self._thresholds(rate, per)
        return max(found, usual) if self._elsewhere.any() else found

    def thresholds(self, rate: float, per: str) -> Floats:
        """Give each person's threshold. A calibration lowers only those on its own set-up.

        Nor does it show what strangers score against someone who strays from their site.
        """
        found, usual = self._thresholds(rate, per)
        margin = usual - found if usual > found else 0
        return found + margin * np.maximum(self._elsewhere, self.matcher.strangeness)

    @cached_property
    def _elsewhere(self) -> NDArray[np.bool_]:
        """Whose threshold the calibration cannot lower."""
        if self.state.people and self.findings:
            return self.matcher.are_elsewhere(self.findings.setup)
        return np.zeros(len(self.names), bool)

    def _thresholds(self, rate: float, per: str) -> tuple[float, float]:
        """Give the threshold with the calibration, and that of the constants alone."""
        self._check_calibrated()
        calibrator, anyone = self.state.calibrator, bool(self.state.people)
        if anyone and self.unproven.all():
            return math.inf, math.inf
        trusted = bool(calibrator.lowest_rate) and not (anyone and self.matcher.among_too_few.any())
        # A search's rate is shared among the templates, each of which gives a stranger one try.
        each = rate if per == "claim" else -math.expm1(math.log1p(-rate) / len(self.matcher.names))
        self._warn_if_extrapolated(rate, per, calibrator.lowest_rate)
        found = calibrator._threshold(each, self.findings, trusted=trusted)
        return found, calibrator._score_at(each)

    def quiet_threshold(self, rate: float, per: str) -> float | None:
        """Give a threshold for a check of the gallery's own, or None if there is none."""
        with silenced():
            return self.threshold(rate, per) if self.is_calibrated else None

    def all_log_ratios(self, scores: Scores) -> Floats:
        """Give the natural logarithms of the likelihood ratios."""
        self._check_calibrated()
        ratios = self.state.calibrator._log_ratios(scores, len(self.names), self.findings)
        return np.where(self.unproven, 0, ratios)

    def log_ratios(self, decisions: Decisions) -> Floats:
        """Give the log ratio for each probe's claimed or best person; NaN if there is none."""
        if not self.is_calibrated:
            return np.full(len(decisions.columns), np.nan)
        ratios = self.state.calibrator._log_ratios(decisions.scores, len(self.names), self.findings)
        return np.where(decisions.copied | decisions.unproven, np.nan, ratios)

    def _check_calibrated(self) -> None:
        if not self.is_calibrated:
            raise NotFittedError(
                "This Gallery has no threshold yet. Call calibrate with probes of people whom it "
                "was not trained on."
                if self.state.calibration is None
                else "The calibration holds no false claim. Enrol people, or calibrate on others."
            )

    @property
    def counts_saccades(self) -> bool:
        """Whether any view's evidence is saccades, or seconds that count as such."""
        return any(embedder.evidence_unit for embedder in self.state.embedders)

    @property
    def minimum(self) -> int:
        """The fewest saccades, or else recordings or rows, that are enough."""
        return self.min_saccades if self.counts_saccades else 1

    def needed(self, probes: Probes) -> NDArray[np.intp]:
        """Give how many more saccades each probe needs. One view with enough is enough."""
        views = list(zip(self.state.embedders, probes.views, strict=True))
        counts = [view.evidence for embedder, view in views if embedder.evidence_unit]
        most = np.max(counts or [np.sign(view.evidence) for _, view in views], axis=0)
        return np.ceil(self.minimum - np.nan_to_num(most, nan=self.minimum)).clip(0).astype(np.intp)

    def gaze_of(self, columns: Iterable[int]) -> Fingerprint:
        """Give the fingerprint of all the gaze in these people's templates."""
        return fingerprint_of([a for c in columns for a in self.state.people[self.names.item(c)]])

    def claimed(self, claims: ArrayLike, n_probes: int) -> NDArray[np.intp]:
        """Give the column of each probe's claim."""
        if np.ndim(claims):
            claims = check_labels(claims, n_probes, "claims")
        return np.broadcast_to(self.columns(claims), n_probes)

    def columns(self, names: ArrayLike) -> NDArray[np.intp]:
        """Give the columns of enrolled names."""
        names = np.atleast_1d(names)
        if unknown := [name for name in pd.unique(names).tolist() if name not in self._places]:
            other_type = not set(map(str, self._places)).isdisjoint(map(str, unknown))
            raise ValueError(
                f"Not enrolled: {listing(unknown)}. The enrolled names are "
                f"{listing(self.names) or 'none'}; add others with enrol."
                + (" Text and numbers are different names." if other_type else "")
            )
        return np.array([self._places[name] for name in names.tolist()], np.intp)

    def check_widths(self, probes: Probes) -> None:
        """Refuse vectors of another length than the gallery's."""
        for view, width in zip(probes.views, self.state.widths, strict=True):
            if width not in (None, found := view.vectors.shape[1]):
                raise ValueError(
                    f"X has {found} features, but Gallery is expecting {width} features as input. "
                    f"These vectors have {counted(found, 'value')}, but those given to fit had "
                    f"{width:,}. Use one embedding for both."
                )

    def warn_of_mistakes(self, X: Any, probes: Probes, found: Decisions, per: str) -> None:
        """Say what seems wrong with probes that fail, or whose set-up is not their people's."""
        offsets = self.matcher.offsets(probes, found.columns)
        strays, failed = offsets > self.matcher.stray_offset, found.reasons == NO_MATCH
        rows = np.flatnonzero(strays | failed)
        for row in rows[np.argsort(-offsets[rows])][:_MOST_TO_DIAGNOSE]:
            gaze, column = as_input(self.state.embedders, X)[row], found.columns[row]
            usual = self.matcher.spread_around(column)
            mistake = strays[row] and likely_mistake(gaze, usual)
            claim = self.names.item(column) if per == "claim" else None
            mistake = mistake or (failed[row] and self._undone_to_pass(gaze, claim, per))
            is_far = failed[row] and offsets[row] >= self.state.scorer.far_offset
            if mistake := mistake or (is_far and differences(probes.setups[row], usual)):
                which = "this probe" if probes.size == 1 else f"probe {row}, and perhaps others"
                warn(
                    "probe_mistake",
                    f"In {which}, {mistake}, beside the enrolled gaze. That can make a true claim "
                    "fail, so check the export.",
                )
                return

    def _undone_to_pass(self, gaze: Recordings, claim: Any, per: str) -> str | None:
        if (threshold := self.quiet_threshold(_PASSED_IN_VAIN, per)) is None:
            return None
        with silenced():  # The probe itself has given every warning that is due.
            return mistake_behind_a_failure(
                gaze, lambda X: self.decide(self.embed(X), claim, threshold).scores[0], threshold
            )

    def warn_of_doubts(self, columns: NDArray[np.intp], refused: Any = False) -> None:
        """Say who cannot be accepted, and whose test is strict."""
        if not self.state.people:
            return
        unproven = np.unique(columns[self.unproven[columns] | refused])
        if len(unproven) and not self.matcher.lacks_setup[unproven].any():
            warn(
                "uncalibrated_setup",
                f"A set-up of {listing(self.names[unproven])} is not the calibration's, and has "
                "too few people to adapt to. Their templates still rank, but accept nobody. Lower "
                "adapt_from, or give that set-up a gallery and a calibration of its own.",
            )
        elif len(unproven):
            calibrate = " or you calibrate on this set-up."
            warn(
                "unproven_templates",
                f"The template of {listing(self.names[unproven])} is from skgaze 0.1, which stored "
                "too little to keep strangers out here. It still ranks, but accepts nobody until "
                "that person is enrolled anew"
                + ("." if self.matcher.unlike_the_rest[unproven].any() else calibrate),
            )
        elif not self.state.calibrator.lowest_rate and self._elsewhere[columns].any():
            warn(
                "calibrated_elsewhere",
                "Not everyone is known to be on the calibration's set-up, so it cannot lower the "
                "threshold, and true claims may fail. Enrol and calibrate on one set-up.",
            )
        elif self.state.calibration is None and (doubt := self.matcher.doubt(columns)):
            warn("strict_test", doubt)

    def warn_of_refusals(self, decisions: Decisions, outcome: str) -> None:
        """Give the reasons other than a low score, where the answer has no room for them."""
        self.warn_of_too_little(decisions.needed > 0, f"{outcome}; decide says how many each lacks")
        self.warn_of_copies(decisions.originals, outcome)

    def warn_of_copies(self, originals: NDArray[np.intp], outcome: str) -> None:
        """Say what became of the probes that copy these people's enrolments."""
        if len(copied := np.unique(originals[originals >= 0])):
            warn(
                "enrolled_gaze",
                f"Probes that hold the very gaze that {listing(self.names[copied])} was enrolled "
                f"from, or a copy of it, {outcome}. Record new gaze.",
                LeakageWarning,
            )

    def warn_of_too_little(self, short: NDArray[np.bool_], outcome: str) -> None:
        """Say what became of the probes with too little evidence."""
        if short.any():
            warn(
                "not_enough_evidence",
                f"Not enough evidence in {short.sum():,} of {counted(len(short), 'probe')}. Those "
                f"with fewer than {counted(self.minimum, 'saccade')} {outcome}.",
            )

    def _warn_if_extrapolated(self, rate: float, per: str, lowest: float | None) -> None:
        found = self.findings
        count = 0 if found is None else found.n_pairs if per == "claim" else found.n_people
        if rate >= (lowest or 1) or rate * (count + 1) >= 1 - 1e-9:
            return
        needed = math.ceil(1 / rate - 1 - 1e-9)
        what = "pairs of people" if per == "claim" else "people"
        warn(
            "too_few_impostors",
            f"This false-accept rate needs impostor probes of about {needed:,} {what}, but "
            f"calibration has {count:,}"
            + (f", and the model's own vouches for {lowest:g} or more" if lowest else "")
            + f". The threshold for a {per} is therefore extrapolated. Calibrate on more people, "
            "or raise the false-accept rate.",
        )
