import warnings

import click
import pytest

from skgaze.cli import main
from skgaze.cli._options import Data


def test_probes_need_no_observer_and_get_no_warning_for_it(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("t,x,y\n0,1,2\n")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        outcome = Data((tmp_path,), {}).read("any")
    assert outcome.recordings.metadata["observer"].tolist() == outcome.guessed == ["a", "b"]


def test_a_query_may_leave_out_one_of_several_screens(tmp_path):
    for name, right in (("a", 1279), ("b", 1919)):
        (tmp_path / f"{name}.asc").write_text(f"MSG\t1 GAZE_COORDS 0 0 {right} 719\n4\t1\t2\t9\n")
    options = {"pattern": "{observer}.asc"}
    (only,) = Data((tmp_path,), options, "observer == 'b'").read(apart=True).sets
    assert only.screen.width_px == 1920
    with pytest.raises(ValueError, match="No recording satisfies"):
        Data((tmp_path,), options, "observer == 'c'").read(apart=True)


def test_every_path_of_every_command_may_begin_with_a_tilde(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "file").touch()
    kinds = [parameter.type for command in main.commands.values() for parameter in command.params]
    paths = [kind for kind in kinds if isinstance(kind, click.Path)]
    assert len(paths) > len(main.commands)
    for kind in paths:
        given = "file" if kind.file_okay else "."
        assert kind.convert(f"~/{given}", None, None) == tmp_path / given
