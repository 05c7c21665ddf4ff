"""The ``skgaze`` command. It uses the library through ``sg``, which loads late, for quick help."""

from . import _contents, _enrolment, _experiments, _galleries, _protect, _watch
from ._main import main
