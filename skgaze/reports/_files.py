"""Write files whole or not at all, and never over an earlier result unasked."""

import os
import uuid
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import BinaryIO

from .._text import listing

Content = str | bytes | Callable[[BinaryIO], object]


def check_writable(paths: Iterable[Path], *, overwrite: bool = False) -> None:
    """Refuse paths that `write_files` would refuse, so that a long run can fail at its start.

    Parameters
    ----------
    paths : list of Path
        The files to be written.
    overwrite : bool, default=False
        Whether they may exist.
    """
    paths = list(paths)
    for path in paths:
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a folder, so it cannot be written as a file.")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir():
            raise NotADirectoryError(f"{folder} is a file, not a folder; choose another path.")
        if not os.access(folder, os.W_OK):
            raise PermissionError(f"The folder {folder} is not writable; choose another path.")
    if not overwrite and (taken := [path for path in paths if path.exists()]):
        raise FileExistsError(
            f"An earlier result is in the way: {listing(taken, 2)}. Choose another path, or pass "
            "--overwrite (overwrite=True in Python)."
        )


def write_files(contents: Mapping[Path, Content], *, overwrite: bool = False) -> None:
    """Write files under temporary names, and rename them once all are complete.

    Parameters
    ----------
    contents : mapping of Path to str, bytes or callable
        Text is written as UTF-8. A callable is given the open binary file. Missing folders are
        created.
    overwrite : bool, default=False
        Replace files that exist. Otherwise they are an error, and nothing is written.
    """
    check_writable(contents, overwrite=overwrite)
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path] = path.with_name(f".{uuid.uuid4().hex}.part")
            with drafts[path].open("xb") as file:
                if callable(content):
                    content(file)
                else:
                    file.write(content.encode() if isinstance(content, str) else content)
        check_writable(contents, overwrite=overwrite)  # Another run may have finished meanwhile.
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
