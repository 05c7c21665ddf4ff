"""What every save says when it meets a full disk, a loop of links or another user's lock."""

import errno
import os
from functools import partial

import numpy as np
import pandas as pd
import pytest

from skgaze._files import locked, write_files
from skgaze.reports import write_csv

resource = pytest.importorskip("resource")


@pytest.mark.parametrize(
    "content",
    [
        bytes(9000),
        lambda file: np.savez(file, np.zeros(9000)),
        partial(write_csv, pd.DataFrame({"a": range(9000)})),
        pd.DataFrame({"a": range(9000)}).to_parquet,
    ],
    ids=["bytes", "arrays", "csv", "parquet"],
)
def test_a_save_without_room_names_the_file_and_keeps_the_earlier_one(tmp_path, content):
    path, limits = tmp_path / "people", resource.getrlimit(resource.RLIMIT_FSIZE)
    path.write_text("earlier")
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"no room to save .*people") as caught:
            write_files({path: content}, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (caught.value.errno, path.read_text()) == (errno.EFBIG, "earlier")


@pytest.mark.parametrize("name", ["a", "a/inner"])
@pytest.mark.parametrize(
    "use", [lambda path: write_files({path: ""}), lambda path: locked(path).__enter__()]
)
def test_a_loop_of_links_is_named(tmp_path, use, name):
    (tmp_path / "a").symlink_to("b")
    (tmp_path / "b").symlink_to("a")
    with pytest.raises(OSError, match="loop of symbolic links"):
        use(tmp_path / name)


def test_a_lock_of_another_user_is_named(tmp_path, monkeypatch):
    def refusing(path, *arguments, real=os.open, **options):
        if str(path).endswith(".lock"):
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return real(path, *arguments, **options)

    with pytest.raises(PermissionError, match=r"^of the work$"), locked(tmp_path / "people"):
        raise PermissionError("of the work")
    monkeypatch.setattr(os, "open", refusing)
    with pytest.raises(PermissionError, match=r"\.people\.lock, belongs to another user"):
        locked(tmp_path / "people").__enter__()
