"""The warnings that skgaze gives. Bad input raises ``ValueError`` or ``TypeError``."""

__all__ = ["DataWarning", "LeakageWarning", "PluginWarning"]


class DataWarning(UserWarning):
    """Data was left out, or something about it had to be assumed."""


class LeakageWarning(UserWarning):
    """Training and test trials overlap, so the score will be too high."""


class PluginWarning(UserWarning):
    """An installed plugin could not be loaded."""
