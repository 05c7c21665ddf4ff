"""From the messages that an experiment sent, with their times, to each sample's stimulus."""

import numpy as np
import pandas as pd

from ..._text import counted
from .._options import ReadOptions
from .._runs import carried_forward
from .._samples import UNNAMED

# Columns within whose values the clock only rises.
_STRETCHES = ("observer", "session", "trial", "segment")


def name_stimuli(
    frame: pd.DataFrame, messages: pd.DataFrame, options: ReadOptions, notes: list[str]
) -> None:
    """Set the column ``stimulus`` by the option ``stimulus_message``.

    `messages` has the columns ``time`` and ``text``, and may have the `_STRETCHES` that
    `frame` has. A stimulus lasts until the next, or the end of its stretch. A trial's first names
    all of it, since many are sent after the onset.
    """
    names = [options.stimulus_in(text) for text in messages["text"]]
    messages = messages.assign(name=pd.Series(names, messages.index, object))
    messages = messages.dropna(subset=["name", "time"]).sort_values("time", kind="stable")
    if messages.empty:
        raise ValueError(f"No message matches stimulus_message {options.stimulus_message!r}.")
    keys = [key for key in _STRETCHES if key in frame and key in messages]
    stretches = frame[keys].to_numpy()
    starts = np.flatnonzero(np.r_[True, (stretches[1:] != stretches[:-1]).any(axis=1)]).tolist()
    time = frame["time"].to_numpy(float, na_value=-np.inf)
    changes: dict[int, str | None] = {}
    for start, stop in zip(starts, [*starts[1:], len(frame)], strict=True):
        own = messages[(messages[keys].to_numpy() == stretches[start]).all(axis=1)]
        rows = start + np.searchsorted(np.maximum.accumulate(time[start:stop]), own["time"])
        changes[start] = own["name"].iloc[0] if "trial" in keys and len(own) else None
        named = zip(rows.tolist(), own["name"], strict=True)
        changes |= {row: name for row, name in named if row < stop}
    frame["stimulus"] = carried_forward(changes, len(frame))
    if n_unnamed := int(frame["stimulus"].isna().sum()):
        notes.append(f"No stimulus is named for {counted(n_unnamed, 'sample')}; it is {UNNAMED!r}.")


def use_message_column(frame: pd.DataFrame, options: ReadOptions, notes: list[str]) -> None:
    """Use up the column ``message``, which holds what was sent at each sample."""
    texts = frame.pop("message") if "message" in frame else None
    if texts is None or not options.stimulus_message:
        return
    matching = [text for text in texts.cat.categories if options.stimulus_in(text)]
    if not matching:
        notes.append(f"No message matches stimulus_message {options.stimulus_message!r}.")
        return
    stretches = {key: pd.factorize(frame[key])[0] for key in _STRETCHES if key in frame}
    rows = pd.DataFrame({"time": np.arange(len(frame)), **stretches}, frame.index)
    name_stimuli(rows, rows.assign(text=texts)[texts.isin(matching)], options, notes)
    frame["stimulus"] = rows["stimulus"].astype(object).fillna(UNNAMED).astype("category")
