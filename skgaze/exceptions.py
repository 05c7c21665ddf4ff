"""The warnings and errors of skgaze. Bad input raises ``ValueError`` or ``TypeError``."""

from typing import Any

__all__ = [
    "DataWarning",
    "LeakageWarning",
    "MismatchWarning",
    "NotEnoughEvidenceError",
    "PluginWarning",
]


class DataWarning(UserWarning):
    """Data was left out, or something about it had to be assumed."""


class LeakageWarning(UserWarning):
    """Training and test trials overlap, so the score will be too high."""


class MismatchWarning(DataWarning):
    """Gaze was added to the template of someone whose gaze it does not seem to be."""


class PluginWarning(UserWarning):
    """An installed plugin could not be loaded."""


class NotEnoughEvidenceError(ValueError):
    """Someone's recordings hold too few saccades to enrol them.

    Parameters
    ----------
    message : str
        What is lacking, in words.
    needed : dict, optional
        How many more saccades each of those people needs, by name. It is kept as ``needed``.
    """

    def __init__(self, message: str, needed: dict[Any, int] | None = None) -> None:
        super().__init__(message)
        self.needed = needed or {}
