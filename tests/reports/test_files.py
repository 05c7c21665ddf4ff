import csv
import errno
import os
import stat
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skgaze._files import check_writable, write_files
from skgaze.reports import read_csv, write_csv


@pytest.fixture(params=["nameless", "named"])
def drafts(request, monkeypatch):
    """Both kinds of draft: that of Linux, and that of other systems."""
    if request.param == "named":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)


@pytest.mark.usefixtures("drafts")
def test_writes_text_bytes_and_callables(tmp_path):
    folder = tmp_path / "new" / "folder"
    write_files({folder / "a": "é", folder / "b": b"\0", folder / "c": lambda f: f.write(b"c")})
    written = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert written == {"a": b"\xc3\xa9", "b": b"\0", "c": b"c"}


@pytest.mark.usefixtures("drafts")
def test_an_earlier_file_is_replaced_only_when_asked(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.write_text("earlier")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        write_files({new: "later", old: "later"})
    assert (old.read_text(), new.exists()) == ("earlier", False)
    write_files({old: "later"}, overwrite=True)
    assert old.read_text() == "later"


@pytest.mark.usefixtures("drafts")
def test_an_interruption_changes_nothing(tmp_path):
    def interrupted(file):
        file.write(b"half")
        raise KeyboardInterrupt

    (tmp_path / "a").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        write_files({tmp_path / "a": "later", tmp_path / "b": interrupted}, overwrite=True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "earlier"}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has files without a name")
def test_a_killed_run_leaves_nothing_behind(tmp_path):
    script = (
        "import os, pathlib; from skgaze._files import write_files; "
        "a, b = map(pathlib.Path, 'ab'); "
        "write_files({a: 'whole', b: lambda file: os.kill(os.getpid(), 9)})"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -9
    assert list(tmp_path.iterdir()) == []


def test_an_abandoned_draft_is_removed_and_one_in_use_is_not(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    abandoned, in_use, download = (tmp_path / f".{n}.part" for n in ("a" * 32, "b" * 32, "video"))
    for path in (abandoned, in_use, download):
        path.touch()
    for path in (abandoned, download):
        os.utime(path, (0, 0))
    write_files({tmp_path / "new": "text"})
    assert set(tmp_path.iterdir()) == {in_use, download, tmp_path / "new"}


@pytest.mark.skipif(os.name != "posix", reason="modes are a POSIX matter")
@pytest.mark.usefixtures("drafts")
def test_a_private_file_is_never_readable_by_others(tmp_path):
    path, modes = tmp_path / "gallery", []
    path.write_text("earlier")
    path.chmod(0o644)
    write_files(
        {path: lambda file: modes.append(os.fstat(file.fileno()).st_mode)},
        overwrite=True,
        private=True,
    )
    assert [stat.S_IMODE(mode) for mode in (*modes, path.stat().st_mode)] == [0o600, 0o600]


def test_a_folder_or_a_file_in_the_way_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(IsADirectoryError, match="is a folder"):
        check_writable([tmp_path], overwrite=True)
    with pytest.raises(NotADirectoryError, match="file is a file"):
        check_writable([tmp_path / "file" / "deep" / "report.html"])


@pytest.mark.usefixtures("drafts")
def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    write_files({"~/a": "at home", "~draft": "here"})
    with pytest.raises(FileExistsError):
        check_writable(["~/a"])
    assert {path.name for path in tmp_path.iterdir()} == {"home", "~draft"}
    assert (tmp_path / "home" / "a").read_text() == "at home"


def test_no_file_is_replaced_unless_all_can_be(tmp_path, monkeypatch):
    def as_windows_does(source, target, real=os.replace):
        if os.path.basename(target) == "open":  # noqa: PTH119
            raise PermissionError(errno.EACCES, "Access is denied")
        real(source, target)

    paths = [tmp_path / "closed", tmp_path / "open"]
    write_files(dict.fromkeys(paths, "earlier"))
    monkeypatch.setattr(os, "replace", as_windows_does)
    with pytest.raises(PermissionError, match="open cannot be replaced"):
        write_files(dict.fromkeys(paths, "later"), overwrite=True)
    assert [path.read_text() for path in paths] == ["earlier"] * 2


@pytest.mark.usefixtures("drafts")
def test_a_file_that_appears_at_the_last_moment_is_not_replaced(tmp_path, monkeypatch):
    (tmp_path / "key").write_text("another run's")
    monkeypatch.setattr("skgaze._files.check_writable", lambda *_, **__: None)
    with pytest.raises(FileExistsError, match="in the way"):
        write_files({tmp_path / "key": "ours"})
    assert {path.read_text() for path in tmp_path.iterdir()} == {"another run's"}


@pytest.mark.skipif(os.name != "posix", reason="modes are a POSIX matter")
def test_a_private_draft_lies_in_a_folder_of_the_owner_as_windows_needs(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    modes = []

    def look(file):
        modes.extend(stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir())

    write_files({tmp_path / "key": look}, private=True)
    assert modes == [0o700]


def test_no_cell_is_a_formula(tmp_path):
    table = pd.DataFrame({"=name": ["=1+1", "+1", "@a", "-b", "ok"], "value": -1.5})
    write_files({tmp_path / "t.csv": partial(write_csv, table)})
    with (tmp_path / "t.csv").open(newline="") as file:
        names, values = zip(*csv.reader(file), strict=True)
    assert names == ("'=name", "'=1+1", "'+1", "'@a", "'-b", "ok")
    assert set(values[1:]) == {"-1.5"}


@given(st.lists(st.text(max_size=4), max_size=4), st.floats(allow_nan=False))
def test_csv_round_trips(tmp_path_factory, names, number):
    names = [*names, "=1+1", "'=1+1", "001", "1", "NA", "", 'a,"b"\nc']
    table = pd.DataFrame({"name": names, "value": [np.nan, 0.1] + [number] * (len(names) - 2)})
    path = tmp_path_factory.mktemp("csv") / "t.csv"
    write_files({path: partial(write_csv, table)})
    restored = read_csv(path, ["name"])
    assert restored["name"].tolist() == names
    assert_array_equal(restored["value"], table["value"])
