"""Write files whole or not at all, and never over an earlier result unasked."""

import errno
import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ._text import listing

Content = str | bytes | Callable[[BinaryIO], object]

_OPEN_FILES = "/proc/self/fd"
_DRAFTS = f".{'[0-9a-f]' * 32}.part"
_ABANDONED_S = 600
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def real_path(path: Path) -> Path:
    """Follow the links of a path, which need not exist, and refuse a loop of them."""
    try:
        path.stat()
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise OSError(
                errno.ELOOP, f"{path} leads into a loop of symbolic links. Mend or remove them."
            ) from None
    return path.resolve()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other editors of a file waiting, by a hidden file beside it."""
    from filelock import FileLock

    path = real_path(path)
    check_writable([path], overwrite=True)
    lock = path.with_name(f".{path.name}.lock")
    real_path(lock)
    with ExitStack() as held:
        try:
            with _needing_room(path):
                held.enter_context(FileLock(lock, mode=0o600))
        except PermissionError as error:
            raise PermissionError(
                f"{path} was not changed: its lock, {lock}, belongs to another user or is "
                "write-protected. Run this as that user, or delete the lock when nobody is "
                "changing the file."
            ) from error
        yield


@contextmanager
def _needing_room(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise OSError(
            error.errno,
            f"There is no room to save {path} ({os.strerror(error.errno)}), so nothing at that "
            "path was changed. Free some space, or choose another disk.",
        ) from error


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
        real_path(path)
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


def write_files(
    contents: Mapping[Path, Content], *, overwrite: bool = False, private: bool = False
) -> None:
    """Write files as drafts, and give them their names once all are complete.

    On Linux a draft has no name, so not even a killed run leaves one behind. Elsewhere it is a
    hidden file, which a later run removes if it was abandoned.

    Parameters
    ----------
    contents : mapping of Path to str, bytes or callable
        Text is written as UTF-8. A callable is given the open binary file. Missing folders are
        created.
    overwrite : bool, default=False
        Replace files that exist. Otherwise they are an error, and nothing is written.
    private : bool, default=False
        Let only the owner read the files, from their first byte on. Windows ignores this.
    """
    check_writable(contents, overwrite=overwrite)
    with ExitStack() as drafts:
        publishers = {}
        for path, content in contents.items():
            with _needing_room(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                draft = _draft(path, 0o600 if private else 0o666)
                descriptor, publishers[path] = drafts.enter_context(draft)
                _fill(descriptor, content)
        check_writable(contents, overwrite=overwrite)  # Another run may have finished meanwhile.
        for path, publish in publishers.items():
            with _needing_room(path):
                publish()


def _fill(descriptor: int, content: Content) -> None:
    with os.fdopen(os.dup(descriptor), "wb") as file:
        if callable(content):
            content(file)
        else:
            file.write(content.encode() if isinstance(content, str) else content)
    os.fsync(descriptor)


@contextmanager
def _draft(path: Path, mode: int) -> Iterator[tuple[int, Callable[[], None]]]:
    """Give an open file beside the path, and a function that puts it in the path's place."""
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    with ExitStack() as cleanup, ExitStack() as still_open:
        cleanup.callback(draft.unlink, missing_ok=True)
        nameless = _open_nameless(path.parent, mode)
        descriptor = _open_named(draft, mode) if nameless is None else nameless
        still_open.callback(os.close, descriptor)

        def publish() -> None:
            if nameless is not None:
                with suppress(FileExistsError):
                    return _link(nameless, path)
                _link(nameless, draft)  # Only a rename can replace a file.
            still_open.close()
            draft.replace(path)

        yield descriptor, publish


def _open_nameless(folder: Path, mode: int) -> int | None:
    if hasattr(os, "O_TMPFILE") and Path(_OPEN_FILES).is_dir():
        with suppress(OSError):  # Some file systems, such as NFS, cannot do this.
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode)
    return None


def _link(descriptor: int, path: Path) -> None:
    # Python follows the link in /proc only if given a dir_fd, which an absolute path overrides.
    os.link(f"{_OPEN_FILES}/{descriptor}", path, src_dir_fd=descriptor)


def _open_named(draft: Path, mode: int) -> int:
    for other in draft.parent.glob(_DRAFTS):
        with suppress(OSError):  # Another run may remove it first, or own it.
            if time.time() - other.stat().st_mtime > _ABANDONED_S:
                other.unlink()
    return os.open(draft, os.O_CREAT | os.O_EXCL | os.O_WRONLY | getattr(os, "O_BINARY", 0), mode)
