"""Plugins by name: the hooks, the registry, and their way to workers."""

from ._hookspecs import hookimpl
from ._portable import portable
from ._registry import (
    available,
    list_plugins,
    register,
    register_detector,
    register_metric,
    register_reader,
    resolve,
)
from ._user import PluginUser, describe

__all__ = [
    "PluginUser",
    "available",
    "describe",
    "hookimpl",
    "list_plugins",
    "portable",
    "register",
    "register_detector",
    "register_metric",
    "register_reader",
    "resolve",
]
