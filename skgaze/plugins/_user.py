"""The base of estimators that take a plugin by name."""

import inspect
import re
from collections.abc import Callable
from typing import Any, ClassVar, Self

import cloudpickle
from sklearn.base import BaseEstimator, clone

from ._portable import freeze, portable
from ._registry import Kind, resolve, run_time


def describe(plugin: Any) -> str:
    """Name a metric or detector in a message, in the same words in every process."""
    return re.sub(r" at 0x\w+", "", repr(getattr(plugin, "__name__", plugin)))


class TunableFunction:
    """A function whose keyword arguments are parameters, in scikit-learn's sense."""

    def __init__(self, function: Callable[..., Any], **keywords: Any) -> None:
        self.function = function
        self.keywords = keywords
        self.__signature__ = inspect.signature(function)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Give the function and the keywords that were set."""
        return {"function": self.function, **self.keywords}

    def set_params(self, **keywords: Any) -> Self:
        """Set keyword arguments of the function."""
        try:
            self.__signature__.bind_partial(**keywords)
        except TypeError as error:
            raise ValueError(f"Cannot tune {describe(self.function)}: {error}.") from error
        self.keywords |= keywords
        return self

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """Call the function with the keywords that were set."""
        return self.function(*arguments, **keywords, **self.keywords)

    def __repr__(self) -> str:
        keywords = ", ".join(f"{name}={value!r}" for name, value in self.keywords.items())
        return f"{getattr(self.function, '__name__', self.function)}({keywords})"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"function": portable(self.function)}


class PluginUser(BaseEstimator):
    """An estimator whose parameter ``_parameter`` is a plugin's name or the plugin itself.

    A grid search sets the name inside a worker, where nothing was registered. So pickles and
    clones carry all run-time registrations of that kind, each frozen until it is asked for.
    """

    _kind: ClassVar[Kind]

    @property
    def _parameter(self) -> str:
        return self._kind

    def _resolve(self, choice: Any) -> Any:
        if isinstance(choice, str):
            carried = getattr(self, "_carried", {})
            if choice in carried and choice not in run_time[self._kind]:
                return cloudpickle.loads(carried[choice])
            return resolve(self._kind, choice, carried)
        if not callable(choice) or isinstance(choice, type):
            raise TypeError(
                f"{self._kind} must be a name, a function or a callable instance; got {choice!r}."
            )
        return choice

    def _fit_plugin(self) -> None:
        """Bind the name now, so that a later registration cannot change a fitted model."""
        choice = getattr(self, self._parameter)
        setattr(self, f"{self._parameter}_", self._resolve(choice))
        self._fitted_name = choice if isinstance(choice, str) else None

    def _plugin(self) -> Any:
        choice = getattr(self, self._parameter)
        if isinstance(choice, str) and choice == getattr(self, "_fitted_name", None):
            return getattr(self, f"{self._parameter}_")
        return self._resolve(choice)

    def set_params(self, **params: Any) -> Self:
        """Set parameters, including those of a plugin that is given by name or as a function.

        Parameters
        ----------
        **params : dict
            Estimator parameters.

        Returns
        -------
        self
            The estimator.
        """
        if any(name.startswith(f"{self._parameter}__") for name in params):
            choice = params.get(self._parameter, getattr(self, self._parameter))
            plugin = self._resolve(choice)
            if not hasattr(plugin, "set_params"):
                plugin = TunableFunction(plugin)
            elif isinstance(choice, str):
                plugin = clone(plugin)  # The registered object is shared.
            params[self._parameter] = plugin
        return super().set_params(**params)

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        if hasattr(self, "_carried"):
            twin._carried = self._carried
        return twin

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        registered = {name: freeze(value) for name, value in run_time[self._kind].items()}
        if carried := state.get("_carried", {}) | registered:
            state["_carried"] = carried
        for name in (self._parameter, f"{self._parameter}_"):
            if name in state:
                state[name] = portable(state[name])
        return state
