"""The subset that a user asks for."""

from .._text import listing
from ..containers import Recordings


def subset(recordings: Recordings, where: str | None) -> Recordings:
    """Apply a query on the metadata, and refuse an empty result.

    Parameters
    ----------
    recordings : Recordings
        The whole set.
    where : str or None
        A condition for `Recordings.query`. None keeps everything.

    Returns
    -------
    Recordings
        At least one recording.
    """
    if where is None:
        return recordings
    chosen = recordings.query(where)
    if not len(chosen):
        values = "".join(
            f" The values of {name} are {listing(map(repr, column.drop_duplicates().tolist()))}."
            for name, column in recordings.metadata.items()
            if str(name) in where
        )
        raise ValueError(f"No recording satisfies {where!r}.{values}")
    return chosen
