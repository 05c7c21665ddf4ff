"""Verify or name a person from a stream, as soon as the evidence is there."""

import math
from collections import deque
from collections.abc import Sequence
from time import monotonic
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._checks import check_number
from .._warnings import silenced
from ..containers import Recordings, Screen, as_trials
from ..inspection import (
    NO_FINGERPRINT,
    Fingerprint,
    copy_evidence,
    fingerprints,
    fresh_share,
    is_copy,
    moves_like_an_eye,
)
from ..readers import BLOCK_MS, Block, ReadOptions, SampleStream
from ._judge import COPY, NO_MATCH, TOO_LITTLE, UNPROVEN, Decisions, Judge
from ._templates import LEAST_FRESH_SHARE, Probes

Answer = Literal["wait", "accept", "reject"]

NO_GAZE, TAKEOVER = "no gaze", "takeover"

_BLOCK_S = BLOCK_MS / 1000
FIRST_LOOK_S, LOOK_GROWTH = 0.9, 1.2
CHECK_S, _LEAST_GAZE_IN_A_CHECK_S = 2, 0.5
_LAPSE_S = 10
_MOST_LOOKS_KEPT, _MOST_CHECKS_REMEMBERED = 1000, 150
_DOUBT_OF_A_COPY = 2  # In nats. A few in a hundred true claims wait one look longer for it.
_HOPELESS_RATIO, _HOPELESS_FROM_S = -5, 8
# From scripts/fit_constants.py. `tries_in` and `evidence_against` say what they mean.
TRIES_PER_LOG_LENGTH, CHECK_CONSTANTS = 0.25, (2.0, 1.0, 2.0)


class LiveVerifier:
    """One attempt to verify or to name a person from a stream; made by `Gallery.live`.

    It looks at all the gaze so far, at first every half second and then more rarely. The looks
    give a stranger several tries, so they have a higher threshold than `Gallery.verify`, and the
    gallery's ``false_accept_rate`` holds for the whole attempt. A hopeless attempt ends early.
    The time limit holds for the stream's time, and for the time spent waiting for samples.

    In continuous checking, every 2 s of gaze get a likelihood ratio of their own. What speaks
    against the person is summed, and the sum never falls below zero (the CUSUM of Page, 1954).
    After 10 s without new eye movement the acceptance lapses, and a new attempt begins. Movement
    that is far from the person's set-up counts only while it passes as theirs.

    Parameters
    ----------
    judge, claim, rate, unit, screen, time_limit_s, false_alarms_per_hour, time_unit : object
        As `Gallery.live` passes them.

    Attributes
    ----------
    answer : {"wait", "accept", "reject"}
        The present answer.
    reason : str or None
        Why it rejected: "no match", "not enough evidence", "copy of the enrolment", "takeover"
        or "no safe threshold". While it waits after an acceptance has lapsed, it is "no gaze".
    observer : name or None
        The claimed person or, without a claim, whoever was accepted.
    score, threshold, log_likelihood_ratio : float
        Those of the last look, for the claimed or the nearest person; NaN before the first.
    saccades : int
        How many that look rested on.
    seconds : float
        The time used, in whole blocks of 0.5 s. A pause or a jump of the clock counts as 0.2 s.
    suspicion : float
        In continuous checking, the evidence of a takeover as a share of what raises the alarm.
    n_ignored : int
        How many samples had no time, were sent twice, or repeated earlier gaze.

    See Also
    --------
    Gallery.verify : Answers once, from finished recordings.

    Examples
    --------
    >>> import numpy as np
    >>> import skgaze as sg
    >>> gaze = sg.datasets.simulate_observers(4, 2, duration_ms=30_000, random_state=0)
    >>> first, later = gaze[::2], gaze.to_unit("deg")[3]
    >>> gallery = sg.Gallery.pretrained().enrol(first, first.metadata["observer"])
    >>> verifier = gallery.live("sim1", unit="deg")
    >>> verifier.update(np.column_stack([later.time, later.positions]))
    'accept'
    """

    def __init__(
        self,
        judge: Judge,
        claim: Any,
        rate: float,
        unit: str,
        screen: Screen | None,
        time_limit_s: float,
        false_alarms_per_hour: float | None,
        time_unit: str | None = None,
    ) -> None:
        self._judge, self._rate = judge, rate
        self._limit_s = check_number(time_limit_s, "time_limit_s", 1, 3600, closed="both")
        self._stream = SampleStream(ReadOptions(unit=unit, screen=screen, time_unit=time_unit))
        self.observer = claim
        self.seconds = 0.0
        self._looks: deque[dict[str, Any]] = deque(maxlen=_MOST_LOOKS_KEPT)
        self._earlier: deque[Fingerprint] = deque([NO_FINGERPRINT], _MOST_CHECKS_REMEMBERED)

        # Whatever is wrong with the gallery or the geometry should be said now.
        everyone = np.arange(len(judge.names))
        judge.threshold(rate, self._per)
        judge.warn_of_doubts(everyone if claim is None else judge.claimed(claim, 1))
        still = [np.zeros((50, 2))]
        self._measure(Recordings.from_arrays(still, unit=unit, screen=screen, sampling_rate=250))
        self._alarm_level = None
        if false_alarms_per_hour is not None:
            check_number(false_alarms_per_hour, "false_alarms_per_hour", 0, 100)
            if math.isnan(self.log_likelihood_ratio):
                raise ValueError(
                    "Continuous checking needs likelihood ratios, and this gallery has none. "
                    "Calibrate it first."
                )
            self._alarm_level = alarm_level(false_alarms_per_hour)
        self._begin_attempt(None)
        self._returned_at = monotonic()

    @property
    def n_ignored(self) -> int:
        """How many samples were no evidence, other than the lost ones."""
        return self._stream.n_ignored + self._n_repeated

    @property
    def is_over(self) -> bool:
        """Whether further samples can change nothing."""
        return self.answer == "reject" or (self.answer == "accept" and self._alarm_level is None)

    @property
    def history(self) -> pd.DataFrame:
        """The last 1,000 looks, with the attributes as they were after each."""
        return pd.DataFrame(list(self._looks), columns=list(self.status()))

    @property
    def gaze(self) -> Recordings | None:
        """The accepted gaze, for `Gallery.update`; None without an acceptance.

        In continuous checking it grows up to the time limit, until a check speaks against it. It
        ends where it matches best, so that it leaves out someone who took the seat unnoticed.
        """
        return self._stream.recordings(self._attempt) if self.answer == "accept" else None

    def status(self) -> dict[str, Any]:
        """Give the present answer with its grounds.

        Returns
        -------
        dict
            The attributes, by name.
        """
        names = "seconds answer reason observer score threshold log_likelihood_ratio saccades"
        return {name: getattr(self, name) for name in (*names.split(), "suspicion", "n_ignored")}

    def update(self, samples: ArrayLike) -> Answer:
        """Take further samples, and give the answer so far.

        Parameters
        ----------
        samples : array-like of shape (n, 3)
            Rows of ``time_ms, x, y``, or a table with such columns in any order. Loss and faults
            of the clock are read as `skgaze.read` reads them. The answer does not depend on how
            a stream is cut into calls. While the tracker sends nothing, pass an empty list.

        Returns
        -------
        {"wait", "accept", "reject"}
            A rejection is final. So is an acceptance, except in continuous checking.
        """
        self._note_waiting()
        for block in () if self.is_over else self._stream.blocks(samples):
            self.seconds += _BLOCK_S
            if self.answer == "accept":
                self._keep_checking(block)
            else:
                self._keep_trying(block)
            if self.is_over:
                break
        self._returned_at = monotonic()
        return self.answer

    def finish(self) -> Answer:
        """End the attempt, as when the stream has ended.

        Returns
        -------
        {"accept", "reject"}
            The gaze since the last look gets one more. If that does not accept, it rejects.
        """
        self._note_waiting()
        if self.answer == "wait" and self._gaze_s > max(self._seen_s, FIRST_LOOK_S):
            self._look(is_last=False)  # Ending a stream early must not settle the doubt of a copy.
        if self.answer == "wait":
            self._give_up()
        return self.answer

    def is_enrolment(self, recordings: Recordings) -> bool:
        """Tell whether whole recordings hold gaze from which the `observer` was enrolled.

        Parameters
        ----------
        recordings : Recordings
            What was streamed. All of it can show a heavily noised copy that its start does not.

        Returns
        -------
        bool
            Whether they are a copy.
        """
        claimed = self._judge.claimed(self.observer, 1)
        suspects = self._last_look[2].suspects(0) if self._last_look else claimed
        return is_copy(np.concatenate(fingerprints(recordings)), self._judge.gaze_of(suspects))

    @property
    def _per(self) -> str:
        return "search" if self.observer is None else "claim"

    def _begin_attempt(self, reason: str | None) -> None:
        self.answer: Answer = "wait"
        self.reason = reason
        self.score = self.threshold = self.log_likelihood_ratio = math.nan
        self.saccades, self.suspicion = 0, 0.0
        self._attempt: list[Block] = []
        self._unchecked: list[Block] = []
        self._unconfirmed: list[Block] = []
        self._recent: deque[Probes] = deque(maxlen=_LAPSE_S // CHECK_S)
        self._last_look: tuple[Recordings, Probes, Decisions] | None = None
        self._gaze_s = self._waited_s = self._blind_s = 0.0
        self._seen_s, self._n_repeated = 0.0, 0
        self._shortfall, self._is_unbroken = TOO_LITTLE, True

    def _note_waiting(self) -> None:
        """Count the wall clock's time between calls, since a stalled stream has no other."""
        if self.is_over:
            return
        self._waited_s += (now := monotonic()) - self._returned_at
        self._returned_at = now
        if self.answer == "accept" and self._waited_s >= _LAPSE_S:
            self._lapse()
        elif self.answer == "wait" and self._waited_s >= self._limit_s + _BLOCK_S:
            self._give_up()

    def _keep_trying(self, block: Block) -> None:
        self._attempt.append(block)
        self._gaze_s += block.gaze_s
        is_last = len(self._attempt) * _BLOCK_S >= self._limit_s
        is_due = self._gaze_s >= (self._seen_s * LOOK_GROWTH or FIRST_LOOK_S)
        if is_due or (is_last and self._gaze_s):
            self._look(is_last)
        elif is_last:
            self._give_up()

    def _look(self, is_last: bool) -> None:
        self._seen_s = self._gaze_s
        with silenced():  # They were warned of at the start.
            thresholds = self._judge.thresholds(self._rate / tries_in(self._limit_s), self._per)
        gaze = self._stream.recordings(self._attempt)
        probe, found = self._measure(gaze, thresholds)
        self._last_look = gaze, probe, found
        [fingerprint] = fingerprints(gaze)
        enrolment = self._judge.gaze_of(found.suspects(0))
        share = self._fresh_share(fingerprint)
        self._n_repeated = round((1 - share) * len(gaze.time))
        has_enough = not found.needed[0] and share >= LEAST_FRESH_SHARE
        has_enough = has_enough and bool(moves_like_an_eye(as_trials(gaze))[0])
        self._shortfall = UNPROVEN if found.unproven[0] else NO_MATCH if has_enough else TOO_LITTLE
        is_hopeless = (
            self._gaze_s >= _HOPELESS_FROM_S and self.log_likelihood_ratio < _HOPELESS_RATIO
        )
        # A second or two cannot prove a copy, so a doubt waits for more gaze.
        in_doubt = copy_evidence(fingerprint, enrolment) > _DOUBT_OF_A_COPY
        if in_doubt and is_copy(fingerprint, enrolment):
            self._reject(COPY)
        elif found.passed[0] and has_enough and (is_last or not in_doubt):
            self.answer, self.reason, self._waited_s = "accept", None, 0.0
            self.observer = self._judge.names.tolist()[found.columns[0]]
            self._earlier.append(fingerprint)
            self._pooled, self._best_score, self._accepted_at = probe, self.score, self.threshold
        elif is_last or (is_hopeless and has_enough):
            self._give_up()
        self._looks.append(self.status())

    def _keep_checking(self, block: Block) -> None:
        self._unchecked.append(block)
        self._blind_s += max(_BLOCK_S, block.pause_s)
        if self._blind_s >= _LAPSE_S:
            self._lapse()
        elif len(self._unchecked) * _BLOCK_S >= CHECK_S:
            blocks, self._unchecked = self._unchecked, []
            if sum(block.gaze_s for block in blocks) >= _LEAST_GAZE_IN_A_CHECK_S:
                self._check(blocks)
                self._looks.append(self.status())

    def _check(self, blocks: list[Block]) -> None:
        assert self._alarm_level is not None
        gaze = self._stream.recordings(blocks)
        (probe, found), [fingerprint] = self._measure(gaze), fingerprints(gaze)
        is_new = self._fresh_share(fingerprint) >= LEAST_FRESH_SHARE
        self._earlier.append(fingerprint)
        if is_new and self.log_likelihood_ratio:  # A ratio of zero means no evidence.
            against = float(evidence_against(self.score, self.log_likelihood_ratio))
            self.suspicion = max(self.suspicion + against / self._alarm_level, 0.0)
            self._waited_s = 0.0
            self._recent.append(probe)
            if self.saccades and self._is_like_gaze_here():
                self._blind_s = _BLOCK_S * [block.gaze_s > 0 for block in blocks[::-1]].index(True)
        self._is_unbroken &= is_new and not self.suspicion
        if self._is_unbroken and len(self._attempt + self._unconfirmed) * _BLOCK_S < self._limit_s:
            self._extend_accepted(blocks, probe)
        if is_copy(fingerprint, self._judge.gaze_of(found.suspects(0))):
            self._reject(COPY)
        elif self.suspicion >= 1:
            self._reject(TAKEOVER)

    def _is_like_gaze_here(self) -> bool:
        """Tell whether the last seconds are from the person's set-up, or else pass as theirs.

        What a tracker makes of an empty seat may hold saccades, and its scores raise no suspicion.
        """
        judge, recent = self._judge, Probes.concat([*self._recent]).pooled()
        [offset] = judge.matcher.offsets(recent, judge.claimed(self.observer, 1))
        if offset < judge.state.scorer.far_offset:
            return True
        return bool(judge.decide(recent, self.observer, self._accepted_at).passed[0])

    def _extend_accepted(self, blocks: list[Block], probe: Probes) -> None:
        """Keep the gaze up to where it matches best, since a look-alike raises no suspicion."""
        self._unconfirmed += blocks
        self._pooled = Probes.concat([self._pooled, probe]).pooled()
        score = self._judge.decide(self._pooled, self.observer, math.nan).scores.values[0]
        if score >= self._best_score:
            self._attempt += self._unconfirmed
            self._unconfirmed, self._best_score = [], score

    def _fresh_share(self, fingerprint: Fingerprint) -> float:
        """Give the share of this gaze that repeats neither itself nor what was accepted before."""
        is_replay = is_copy(fingerprint, np.concatenate(self._earlier))
        return 0 if is_replay else fresh_share(fingerprint)

    def _lapse(self) -> None:
        self._begin_attempt(NO_GAZE)
        self._looks.append(self.status())

    def _give_up(self) -> None:
        self._reject(self._shortfall)
        if self._last_look:
            self._judge.warn_of_mistakes(*self._last_look, self._per)

    def _reject(self, reason: str) -> None:
        self.answer, self.reason = "reject", reason

    def _measure(self, gaze: Recordings, threshold: Any = math.nan) -> tuple[Probes, Decisions]:
        with silenced():  # A few seconds without a saccade are ordinary here.
            found = self._judge.decide(probe := self._judge.embed(gaze), self.observer, threshold)
        self.score, self.threshold = float(found.scores.values[0]), float(found.threshold[0])
        self.log_likelihood_ratio = float(self._judge.log_ratios(found)[0])
        self.saccades = int(found.saccades[0])
        return probe, found


def tries_in(limit_s: float, per_log_length: float = TRIES_PER_LOG_LENGTH) -> float:
    """Give how many independent tries an attempt's looks are worth to a stranger."""
    return 1 + per_log_length * math.log(limit_s / FIRST_LOOK_S)


def alarm_level(false_alarms_per_hour: float) -> float:
    """Give the sum of evidence against a person that raises the alarm, by Lorden's bound."""
    return math.log(3600 / CHECK_S / false_alarms_per_hour)


def evidence_against(
    score: Any, log_ratio: Any, constants: Sequence[float] = CHECK_CONSTANTS
) -> Any:
    """Give one check's log odds for a stranger, up to a widest step.

    The allowance is for owners who score low all day, which Lorden's bound does not foresee. On a
    slow tracker the ratio expects so little of an owner that no stranger could fall short of it, so
    the odds are at least those against the least score that an owner is taken to have.
    """
    allowance, least, widest = constants
    return np.minimum(np.maximum(-log_ratio - allowance, least * (least / 2 - score)), widest)
