"""The user's own models, as ``--model`` names them."""

import pkgutil
import sys
from pathlib import Path
from typing import Any


def import_models(specifications: tuple[str, ...]) -> dict[str, Any]:
    """Find each ``[NAME=]MODULE:OBJECT``, and call it if it makes a model."""
    if specifications and str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))  # As under "python -m", a file here can be imported.
    models = {}
    for specification in specifications:
        name, _, target = specification.rpartition("=")
        try:
            model = pkgutil.resolve_name(target)
            if isinstance(model, type) or (callable(model) and not hasattr(model, "fit")):
                model = model()
        except (ImportError, AttributeError, SyntaxError, TypeError, ValueError) as error:
            raise ValueError(
                f"--model {specification} gives no model: {error}. For the object or function "
                "'pipeline' in the file mine.py of this folder, write mine:pipeline."
            ) from error
        name = name or target.rpartition(":")[2]
        if name in models:
            raise ValueError(f"Two models are named {name!r}. Name one, as in other={target}.")
        models[name] = model
    return models
