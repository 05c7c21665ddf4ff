"""Deal stimuli, sessions, observers or time windows into disjoint blocks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._text import counted, listing
from ..containers import in_row_order

_FIXES = {
    "session": "Name its column with session= when reading the data.",
    "window": "Cut the recordings with make_windows first.",
}


def key_codes(metadata: pd.DataFrame, disjoint: str) -> NDArray[np.intp]:
    """Encode each recording's value of a metadata column, in sorted order."""
    if disjoint not in metadata:
        fix = _FIXES.get(disjoint, f"Use one of {listing(metadata, 20)}.")
        raise ValueError(f"disjoint={disjoint!r}, but the metadata has no such column. {fix}")
    return pd.factorize(metadata[disjoint], sort=True, use_na_sentinel=False)[0]


def stimulus_codes(metadata: pd.DataFrame) -> NDArray[np.intp]:
    """Encode what a trial draws: the stimuli, or their windows."""
    columns = [name for name in ("stimulus", "window") if name in metadata]
    return metadata.groupby(columns, dropna=False, observed=True).ngroup().to_numpy()


def target_codes(metadata: pd.DataFrame, target: str) -> NDArray[np.intp]:
    """Check the column that is to be y, and encode it."""
    if not isinstance(target, str):
        raise TypeError(f"target must name a metadata column; got {type(target).__name__}.")
    if target not in metadata:
        raise ValueError(
            f"target={target!r}, but the metadata has only {listing(metadata, 20)}. Keep the "
            f"column with metadata={target!r} when reading the data."
        )
    labels, values = pd.factorize(metadata[target], sort=True)
    if (labels < 0).any():
        raise ValueError(
            f"{target} is missing in {counted((labels < 0).sum(), 'recording')} (of "
            f"{listing(metadata['observer'][labels < 0].unique())}). Fill it in, or leave them "
            f"out with recordings[recordings.metadata[{target!r}].notna()]."
        )
    if len(values) < 2:
        raise ValueError(
            f"{target} has the single value {values[0]}, so there is nothing to learn."
        )
    return labels


def block_keys(metadata: pd.DataFrame, disjoint: str) -> NDArray[np.intp]:
    """Encode the recordings so that equal codes must share a block."""
    codes = key_codes(metadata, disjoint)
    if disjoint == "session":
        observers = pd.Series(key_codes(metadata, "observer"))
        if observers.groupby(codes).nunique().mean() <= observers.nunique() / 2:
            # Names that few people share are dates or ids, so all first sessions go together.
            return pd.Series(codes).groupby(observers).rank(method="dense").to_numpy(np.intp) - 1
    return codes


def deal(codes: NDArray[Any], n_blocks: int, disjoint: str | None) -> NDArray[np.int64]:
    """Put code ``i`` in block ``i % n_blocks``, or windows in runs of about equal size."""
    if disjoint != "window":
        return codes % n_blocks
    counts = np.bincount(codes)
    wanted = (counts.cumsum() - counts / 2) * n_blocks // len(codes)
    blocks = np.zeros(len(counts), np.int64)
    for code in range(1, len(counts)):
        must_advance = len(counts) - code <= n_blocks - 1 - blocks[code - 1]
        blocks[code] = blocks[code - 1] + (must_advance or wanted[code] > blocks[code - 1])
    return blocks[codes]


def given_blocks(metadata: pd.DataFrame, blocks: Any, disjoint: str) -> NDArray[np.intp]:
    """Check the user's own assignment, and number each recording's block."""
    keys = key_codes(metadata, disjoint)
    if isinstance(blocks, str):
        labels = pd.Series(key_codes(metadata, blocks))
    elif isinstance(blocks, Mapping) or (
        isinstance(blocks, pd.Series) and len(blocks) != len(metadata)
    ):
        labels = metadata[disjoint].map(dict(blocks))
    elif np.iterable(blocks) and all(map(pd.api.types.is_list_like, blocks)):
        pairs = pd.Series([list(names) for names in blocks]).explode()
        if pairs.duplicated().any():
            raise ValueError(f"blocks lists {listing(pairs[pairs.duplicated()])} twice.")
        labels = metadata[disjoint].map(dict(zip(pairs, pairs.index, strict=True)))
    elif np.shape(blocks) == (len(metadata),):
        labels = pd.Series(in_row_order(blocks))
    else:
        raise ValueError(
            f"blocks must map each {disjoint} to a block, list them by block, name a metadata "
            f"column, or give one block for each of the {len(metadata)} recordings."
        )
    if labels.isna().any():
        missing = metadata.loc[labels.isna(), disjoint].unique()
        raise ValueError(f"blocks gives no block for the {disjoint} {listing(missing)}.")
    straddling = labels.groupby(keys).transform("nunique") > 1
    if straddling.any():
        names = listing(metadata.loc[straddling, disjoint].unique())
        raise ValueError(f"blocks puts the {disjoint} {names} in several blocks; give each one.")
    return pd.factorize(labels, sort=True)[0]
