"""The built-in readers, offered through the public hook."""

from typing import Any

from ..plugins import hookimpl
from ._tidy import TidyReader


@hookimpl
def skgaze_readers() -> dict[str, Any]:
    """Name the built-in formats. They are tried from the last to the first."""
    return {"tidy": TidyReader()}
