"""The HDF5 files of Titta, which are pandas frames with the Pro SDK's columns."""

import io
import pickle
from typing import Any

import pandas as pd

from ..._eyes import SIDES
from ..._samples import Samples
from ..._source import Source, UnknownFormatError
from .._messages import name_stimuli
from .._nested import expecting, hdf5, hdf5_has, loaded, refuse_columns

_CLOCK = "system_time_stamp"  # The one that the messages are on.
_GAZE = {
    f"{side}_gaze_point_on_display_area_{axis}": f"{side}_{axis}" for side in SIDES for axis in "xy"
}
_ROLES = {_CLOCK: "time", **_GAZE, **{f"{s}_gaze_point_valid": f"{s}_valid" for s in SIDES}}


class TittaReader:
    """The frame ``gaze``, in fractions of the display, and the messages in ``msg``."""

    def recognizes(self, source: Source) -> bool:
        """Look for a pandas frame named gaze."""
        return hdf5_has(source, "gaze/block0_items")

    def read(self, source: Source) -> Samples:
        """Read both eyes, with their flags."""
        refuse_columns(source)
        with hdf5(source) as file, expecting("a file of Titta"):
            frame = _frame(file["gaze"], _ROLES, source)
            if "time" not in frame or not {*_GAZE.values()} & {*frame}:
                raise UnknownFormatError("Its frame 'gaze' lacks Titta's columns, or is empty.")
            if source.options.stimulus_message:
                messages = _frame(file["msg"], {_CLOCK: "time", "msg": "text"}, source)
                messages = messages.reindex(columns=["time", "text"])
                name_stimuli(frame, messages, source.options, source.notes)
        flags = dict.fromkeys(frame.filter(like="valid"), bool)
        return Samples(frame.astype(flags), "normalized", "us")


def _frame(group: Any, roles: dict[str, str], source: Source) -> pd.DataFrame:
    """Load some columns of a frame in pandas' fixed format, which has a block for each type."""
    columns: dict[str, Any] = {}
    for block in range(group.attrs["nblocks"]):
        names = [name.decode() for name in group[f"block{block}_items"]]
        dataset = group[f"block{block}_values"]
        # pandas stores an empty block as a dummy, with its true shape in an attribute.
        if roles.keys() & set(names) and "shape" not in dataset.attrs:
            values = loaded(dataset, source)
            if values.dtype == object:
                values = pd.Series(_texts(values[0].tobytes())).to_numpy().reshape(-1, len(names))
            columns |= {
                roles[name]: values[:, at] for at, name in enumerate(names) if name in roles
            }
    return pd.DataFrame(columns)


class _Inert:
    """Stands in for every class and function that a pickle names, so that none of them runs."""

    def __init__(self, *arguments: Any) -> None:
        self.state: Any = None

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _InertUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        return _Inert


def _texts(pickled: bytes) -> list[str]:
    """Give the items of a pickled array of objects, which end its state."""
    try:
        items = _InertUnpickler(io.BytesIO(pickled)).load().state[-1]
    except pickle.UnpicklingError as error:
        raise ValueError(f"Its messages are damaged ({error}).") from error
    return [str(item) for item in items]
