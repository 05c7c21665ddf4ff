"""How identifiable a dataset is: the whole job of ``skgaze identify``."""

from ._result import Identification
from ._run import identify

__all__ = ["Identification", "identify"]
