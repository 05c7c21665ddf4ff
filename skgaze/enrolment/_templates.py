"""One vector for each person, from all of their recordings."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..containers import Membership, Recordings, Trials, as_trials, offsets_from
from ..models import encode_labels, labelled_recordings
from ..preprocessing import fingerprint
from ._embedding import counts_saccades, embed, is_table
from ._matching import Floats

# A checksum has one bit for each sample, so short recordings would collide.
_FEWEST_SAMPLES = 100
_TOO_SHORT_TO_TELL = -1


class Template(NamedTuple):
    """A mean vector, with what is needed to add to it."""

    vector: Floats
    evidence: float  # Saccades, or else recordings or rows. NaN if unknown.
    sources: tuple[int, ...]  # Checksums of the recordings.

    def plus(self, other: "Template") -> "Template":
        """Pool two templates by their evidence."""
        if not (self.evidence and other.evidence):
            return self if self.evidence else other
        evidence = self.evidence + other.evidence
        vector = (self.evidence * self.vector + other.evidence * other.vector) / evidence
        return Template(vector, evidence, self.sources + other.sources)


NO_TEMPLATE = Template(np.zeros(0), 0, ())


def templates_of(
    embedding: Any, X: Any, y: ArrayLike, earlier: Mapping[Any, Template] | None = None
) -> tuple[dict[Any, Template], int]:
    """Make each person's template, and count the repeated recordings that are left out.

    Without ``earlier``, as in training, none is left out.
    """
    if is_table(X) or isinstance(embedding, str):
        vectors, evidence = embed(embedding, X)
        names, codes = _people(y, len(vectors))
        sums, counts = np.zeros((len(names), vectors.shape[1])), np.bincount(codes, evidence)
        np.add.at(sums, codes, vectors)
        means = sums / np.maximum(counts, 1)[:, None]
        return {
            n: Template(m, float(c), ()) for n, m, c in zip(names, means, counts, strict=True)
        }, 0
    trials = as_trials(X).compact()
    names, codes = _people(y, len(trials))
    owners, recordings = labelled_recordings(trials.membership, codes)
    checksums = np.concatenate(list(trials.recordings.map_chunks(_checksums)))[recordings]
    known = [set((earlier or {}).get(name, NO_TEMPLATE).sources) for name in names]
    new = np.ones(len(recordings), bool)
    for place, (owner, checksum) in enumerate(zip(owners, checksums.tolist(), strict=True)):
        if earlier is not None and checksum != _TOO_SHORT_TO_TELL:
            new[place] = checksum not in known[owner]
            known[owner].add(checksum)
    templates = dict.fromkeys(names, NO_TEMPLATE)
    if new.any():
        present, counts = np.unique(owners[new], return_counts=True)
        offsets = offsets_from(counts)
        people = Trials(trials.recordings, Membership(offsets, recordings[new]))
        vectors, evidence = embed(embedding, people)
        evidence = evidence if counts_saccades(embedding) else evidence * counts
        sources = np.split(checksums[new], offsets[1:-1])
        for code, vector, amount, own in zip(present, vectors, evidence, sources, strict=True):
            templates[names[code]] = Template(vector.copy(), float(amount), tuple(own.tolist()))
    return templates, int((~new).sum())


def _people(y: Any, n_trials: int) -> tuple[list[Any], Any]:
    labels: Any = [y] * n_trials if isinstance(y, str | int | np.integer) else y
    names, codes = encode_labels(labels, n_trials)
    return names.tolist(), codes


def _checksums(recordings: Recordings) -> Any:
    return np.array(
        [
            fingerprint(one) if len(one) >= _FEWEST_SAMPLES else _TOO_SHORT_TO_TELL
            for one in recordings
        ],
        np.int64,
    )
