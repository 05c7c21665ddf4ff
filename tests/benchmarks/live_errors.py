"""Print the errors of ``Gallery.live`` with the pretrained model, at its defaults.

Run it as ``SKGAZE_DATA=<folder> python tests/benchmarks/live_errors.py``; ``--parity 1`` keeps the
odd-numbered people alone. Half of the people are enrolled and the rest are strangers, and then
the halves change places.
"""

import argparse
import math
import warnings
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

import numpy as np
from protocols import READING, bioeye, gazecom, harpaz, names, other_lab

import skgaze as sg
from skgaze.exceptions import DataWarning
from skgaze.gallery._judge import Judge
from skgaze.inspection import NO_FINGERPRINT
from skgaze.readers import SampleStream

CASES = {
    "BioEye reading": lambda: bioeye(READING, READING),
    "Tobii": lambda: harpaz("tobii_2"),
    "GazeCom": gazecom,
    "SMI REDn": lambda: other_lab("macdonald"),
    "gazeRE": lambda: other_lab("gazere"),
}
N_CLAIMS = 16  # By each stranger.
SEAM_S = 20
NOISE_DEG = 0.05


def joined(*streams):
    """Let each stream go on from the time and the place at which the one before it ended."""
    rows = streams[0]
    for later in streams[1:]:
        end, start = (own[~np.isnan(own[:, 1])][at] for own, at in ((rows, -1), (later, 0)))
        shift = np.append(
            rows[-1, 0] + np.median(np.diff(later[:, 0])) - later[0, 0], (end - start)[1:]
        )
        rows = np.concatenate([rows, later + shift])
    return rows


def streams_of(recordings):
    recordings = recordings.to_unit("deg")
    rows, y = [np.column_stack([one.time, one.positions]) for one in recordings], names(recordings)
    return {name: joined(*(rows[i] for i in np.flatnonzero(y == name))) for name in np.unique(y)}


def played(rows, gallery, claim, **settings):
    verifier = gallery.live(claim, unit="deg", **settings)
    verifier.update(rows)
    verifier.finish()
    return verifier


@cache
def halves(title, parity):
    """Give each half's gallery and its strangers, and everyone's streams."""
    protocol = CASES[title]()
    enrolment, streams = protocol["enrolment"].to_unit("deg"), streams_of(protocol["probes"])
    chosen = np.unique(names(enrolment))[parity :: 1 if parity is None else 2]
    first, second = np.array_split(np.random.default_rng(0).permutation(chosen), 2)
    sites = []
    for members, strangers in ((first, second), (second, first)):
        gaze = enrolment[np.isin(names(enrolment), members)]
        sites.append((sg.Gallery.pretrained().enrol(gaze, names(gaze)), strangers.tolist()))
    return sites, streams, streams_of(enrolment)


def once(function, key):
    known = {}

    def remembered(*arguments):
        if key(arguments[-1]) not in known:
            known[key(arguments[-1])] = function(*arguments)
        return known[key(arguments[-1])]

    return remembered


@contextmanager
def one_stranger():
    """Let many claims by one stream share the work on each look. It is nobody's enrolment."""
    with (
        patch.object(SampleStream, "recordings", once(SampleStream.recordings, len)),
        patch.object(Judge, "embed", once(Judge.embed, lambda gaze: len(gaze.time))),
        patch.object(Judge, "warn_of_mistakes"),
        patch("skgaze.gallery._live.fingerprints", return_value=[NO_FINGERPRINT]),
    ):
        yield


def attempts(title, parity):
    rng, true, false = np.random.default_rng(0), [], []
    sites, streams, _ = halves(title, parity)
    for gallery, strangers in sites:
        members = gallery.classes_.tolist()
        true += [played(streams[name], gallery, name) for name in members]
        for name in strangers:
            with one_stranger():
                claims = rng.permutation(members)[:N_CLAIMS].tolist()
                false += [played(streams[name], gallery, c).answer == "accept" for c in claims]
    seconds = [verifier.seconds for verifier in true if verifier.answer == "accept"]
    n_copies = sum(verifier.reason == "copy of the enrolment" for verifier in true)
    return (
        f"{np.mean(false):.1%} of {len(false):,} false claims accepted, "
        f"{len(true) - len(seconds)} of {len(true)} true ones rejected ({n_copies} as copies), "
        f"a median of {np.median(seconds):.1f} s to accept"
    )


def takeovers(title, parity):
    hours, n_alarms, n_lapses, delays = 0, 0, 0, []
    sites, streams, _ = halves(title, parity)
    for gallery, strangers in sites:
        for name, stranger in zip(gallery.classes_.tolist(), strangers * 2, strict=False):
            rows = streams[name]
            looks = played(rows, gallery, name, false_alarms_per_hour=1).history
            accepted = looks["seconds"][looks["answer"] == "accept"]
            if not len(accepted):
                continue
            hours += (looks["seconds"].max() - accepted.min()) / 3600
            n_alarms += looks["reason"].isin(["takeover", "copy of the enrolment"]).any()
            n_lapses += (looks["reason"] == "no gaze").any()
            rows = joined(rows[rows[:, 0] < rows[0, 0] + 1000 * SEAM_S], streams[stranger])
            verifier = played(rows, gallery, name, false_alarms_per_hour=1)
            if accepted.min() < SEAM_S < verifier.seconds:
                delays.append(verifier.seconds - SEAM_S if verifier.reason else math.inf)
    return (
        f"{n_alarms} false alarms and {n_lapses} lapses in {hours:.1f} hours, median delay "
        f"{np.median(delays):.0f} s, {np.isinf(delays).sum()} of {len(delays)} takeovers unnoticed "
        "when the recording ended"
    )


def replays(title, parity):
    """Play each person's enrolment from a random sample on, with added noise."""
    rng, answers = np.random.default_rng(0), []
    sites, _, enrolled = halves(title, parity)
    for gallery, _ in sites:
        for name in gallery.classes_.tolist():
            rows = enrolled[name][rng.integers(len(enrolled[name]) // 2) :]
            noised = rows + rng.normal(0, [0, NOISE_DEG, NOISE_DEG], rows.shape)
            answers.append(played(noised, gallery, name).answer)
    return f"{answers.count('accept')} of {len(answers)} noised replays of the enrolment accepted"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parity", type=int, choices=(0, 1))
    parity = parser.parse_args().parity
    warnings.simplefilter("ignore", DataWarning)
    for title in CASES:
        for measure in (attempts, takeovers, replays):
            print(f"{title}: {measure(title, parity)}", flush=True)


if __name__ == "__main__":
    main()
