"""The base of estimators that take a plugin by name, and bring it to other processes."""

import inspect
import re
from collections.abc import Callable
from types import FunctionType
from typing import Any, ClassVar, Self

import cloudpickle
from sklearn.base import BaseEstimator, clone

from ._registry import Kind, freeze, resolve, run_time


def describe(plugin: Any) -> str:
    """Name a plugin in a message, in the same words in every process."""
    return re.sub(r" at 0x\w+", "", repr(getattr(plugin, "__name__", plugin)))


class Portable:
    """Stands for a callable in a pickle, and unpickles as that callable."""

    def __init__(self, value: Any) -> None:
        self.frozen = freeze(value)

    def __reduce__(self) -> tuple[Any, ...]:
        return cloudpickle.loads, (self.frozen,)


def portable(value: Any) -> Any:
    """Give what to pickle for a value. Ordinary pickle finds skgaze's own callables by name."""
    if type(value) in (list, tuple):
        return type(value)(map(portable, value))
    if type(value) is dict:
        return {key: portable(item) for key, item in value.items()}
    named = value if isinstance(value, FunctionType) else type(value)
    is_ours = str(named.__module__).partition(".")[0] == "skgaze" and "<" not in named.__qualname__
    return value if is_ours or not callable(value) else Portable(value)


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
    _further_plugins: ClassVar[dict[str, Kind]] = {}  # Other attributes that hold plugins.

    @property
    def _parameter(self) -> str:
        return self._kind

    def _look_up(self, kind: Kind, choice: Any) -> Any:
        if isinstance(choice, str):
            carried = getattr(self, self._carrier(kind), {})
            if choice in carried and choice not in run_time[kind]:
                return cloudpickle.loads(carried[choice])
            return resolve(kind, choice, carried)
        if not callable(choice) or isinstance(choice, type):
            raise TypeError(
                f"A {kind} must be a name, a function or a callable instance; got {choice!r}."
            )
        return choice

    def _carrier(self, kind: Kind) -> str:
        """Name the attribute that carries the registrations of one kind."""
        return "_carried" if kind == self._kind else f"_carried_{kind}s"

    def _plugin_attributes(self) -> dict[str, Kind]:
        main = dict.fromkeys([self._parameter, f"{self._parameter}_"], self._kind)
        return main | self._further_plugins

    def _fit_plugin(self) -> None:
        """Bind the name now, so that a later registration cannot change a fitted model."""
        choice = getattr(self, self._parameter)
        setattr(self, f"{self._parameter}_", self._look_up(self._kind, choice))
        self._fitted_name = choice if isinstance(choice, str) else None

    def _plugin(self) -> Any:
        choice = getattr(self, self._parameter)
        if isinstance(choice, str) and choice == getattr(self, "_fitted_name", None):
            return getattr(self, f"{self._parameter}_")
        return self._look_up(self._kind, choice)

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
        for name, kind in self._plugin_attributes().items():
            if hasattr(self, name) and any(key.startswith(f"{name}__") for key in params):
                choice = params.get(name, getattr(self, name))
                plugin = self._look_up(kind, choice)
                if not hasattr(plugin, "set_params"):
                    plugin = TunableFunction(plugin)
                elif isinstance(choice, str):
                    plugin = clone(plugin)  # The registered object is shared.
                params[name] = plugin
        return super().set_params(**params)

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        for carrier in map(self._carrier, self._plugin_attributes().values()):
            if hasattr(self, carrier):
                setattr(twin, carrier, getattr(self, carrier))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        state, attributes = dict(super().__getstate__()), self._plugin_attributes()
        for kind in dict.fromkeys(attributes.values()):
            registered = {name: freeze(value) for name, value in run_time[kind].items()}
            if carried := state.get(self._carrier(kind), {}) | registered:
                state[self._carrier(kind)] = carried
        return state | {name: portable(state[name]) for name in attributes if name in state}
