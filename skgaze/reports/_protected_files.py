"""Protected gaze as a folder of tables that can be published, and its key."""

import secrets
import shutil
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock

from .. import __version__
from .._files import check_writable, needing_room, real_path, user_path, write_files
from .._progress import progress_bar
from ..containers import Recordings, degrees_per_unit
from ..privacy import cautions_for, kept_columns, protect, public_labels, stimuli_and_groups
from ._tables import write_csv

_FORMAT = 2
_SAMPLES_PER_FILE = 1_000_000
_DECIMALS = {"deg": 4, "px": 3, "normalized": 6}
_DRAFT = ".skgaze-protect-"


def write_protected(
    recordings: Recordings,
    folder: str | Path,
    *,
    strength: str = "mixed",
    detector: Any = "adaptive",
    keep: str | Iterable[str] = (),
    key: str | Path | None = None,
    progress: bool = False,
) -> Path:
    """Protect raw gaze with an unseeded `skgaze.Deidentifier`, and write it for publication.

    There is a random code for each observer, with a CSV table that `skgaze.read` opens, or several
    tables of about a million samples. Mixed traces go to random codes of their group. Positions
    are in degrees where those are known, since a table cannot hold the screen. A ``README.txt``
    tells readers what is synthetic. The folder appears whole or not at all, and nothing is ever
    replaced.

    Of the metadata, only the stimulus, the session and the columns in `keep` are published. A
    stimulus or session that fewer than five people share gets a code, which implies no order.

    Parameters
    ----------
    recordings : Recordings
        The raw gaze, in memory or on disk.
    folder : str or Path
        A new or empty folder.
    strength, detector : optional
        As for `skgaze.Deidentifier`.
    keep : str or list of str, default=()
        Metadata to publish as it is, and whose groups are not mixed with each other. An age or a
        diagnosis can name a person too.
    key : str or Path, optional
        The CSV file that gives each recording's published labels, its ``strength`` and all of its
        metadata. Only its owner can read it. By default it is ``<folder>-key.csv``.
    progress : bool, default=False
        Show a progress bar, if standard error is a terminal.

    Returns
    -------
    Path
        The key, which must not be published.

    See Also
    --------
    skgaze.assess_protection : Measure the risk that is left.
    """
    if not isinstance(recordings, Recordings):
        raise TypeError(f"write_protected needs Recordings; got {type(recordings).__name__}.")
    folder, key = check_protected_folder(folder, key)
    metadata = recordings.metadata
    keep = kept_columns(metadata, keep)
    with progress_bar(progress, desc="Protecting", total=len(metadata), unit="recording") as bar:
        gaze, is_mixed = protect(recordings, strength=strength, keep=keep, detector=detector)
        if degrees_per_unit(gaze.unit, gaze.screen) is not None:
            gaze = gaze.to_unit("deg")
        public = _told_apart(public_labels(metadata, keep, is_mixed))
        strengths = np.where(is_mixed, "mixed", "strong" if strength == "mixed" else strength)
        note = _readme(strength, public[~is_mixed], keep, set(strengths), recordings)
        with _draft_of(folder) as draft:
            for name, rows in _files(public, gaze.n_samples):
                with needing_room(folder / name), (draft / name).open("wb") as file:
                    write_csv(_table(gaze[rows].load(), public.iloc[rows]), file)
                bar.update(len(rows))
            with needing_room(folder / "README.txt"):
                (draft / "README.txt").write_text(note, "utf-8")
            labels = public.drop(columns=list({*keep} - {"stimulus", "session"}))
            _publish(draft, folder, key, _key(labels, strengths, metadata))
    return key


def check_protected_folder(
    folder: str | Path, key: str | Path | None = None, private: Iterable[Path] = ()
) -> tuple[Path, Path]:
    """Refuse what `write_protected` would, and any of these private paths inside the folder."""
    folder = real_path(folder)
    key = folder.with_name(f"{folder.name}-key.csv") if key is None else user_path(key)
    _clear_killed_runs(folder.parent, key)
    _check_unused(folder)
    for path in (key, *private):
        if real_path(path).is_relative_to(folder):
            raise ValueError(f"{path} would be published with {folder}. Put it elsewhere.")
    if key.is_file():
        raise FileExistsError(f"The key {key} exists, and is never replaced. Choose another key.")
    check_writable([folder.with_name(_DRAFT), key], overwrite=True)
    return folder, key


def _check_unused(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise FileExistsError(
            f"{folder} is not a new or empty folder. Everything in it will be published, so "
            "choose another."
        )


@contextmanager
def _draft_of(folder: Path) -> Iterator[Path]:
    """Give a new folder in a private one, whose lock tells other runs that this one is alive."""
    hidden = folder.with_name(_DRAFT + secrets.token_hex(8))
    try:
        with needing_room(folder):
            folder.parent.mkdir(parents=True, exist_ok=True)
            hidden.mkdir(0o700)
            (hidden / "tables").mkdir()
        with FileLock(hidden / "lock"):
            yield hidden / "tables"
    finally:
        shutil.rmtree(hidden, ignore_errors=True)


def _clear_killed_runs(parent: Path, key: Path) -> None:
    """Remove their drafts, and this key if it is that of a draft which was never published."""
    for lock in parent.glob(f"{_DRAFT}*/lock"):
        with suppress(OSError):  # That run is alive, or another user's.
            with FileLock(lock, timeout=0):
                codes = [path.stem.partition("_")[0] for path in lock.parent.glob("tables/*.csv")]
                if codes and key.is_file() and f'\n"{codes[0]}",'.encode() in key.read_bytes():
                    key.unlink()
            shutil.rmtree(lock.parent)


def _publish(draft: Path, folder: Path, key: Path, secret: pd.DataFrame) -> None:
    """Write the key first: one without its folder can be cleared, but a lost one is gone."""
    _check_unused(folder)  # Another run may have finished meanwhile.
    write_files({key: partial(write_csv, secret)}, private=True)
    try:
        if folder.exists():
            folder.rmdir()  # It fails unless the folder is still empty.
        draft.rename(folder)
    finally:
        if draft.exists():
            key.unlink()


def _told_apart(public: pd.DataFrame) -> pd.DataFrame:
    """Count the recordings that only a dropped column told apart, or they would be read as one."""
    repeats = public.groupby(list(public), dropna=False, observed=True).cumcount() + 1
    name = "repeat" if "trial" in public else "trial"
    return public.assign(**{name: repeats}) if repeats.max() > 1 else public


def _key(labels: pd.DataFrame, strengths: Any, metadata: pd.DataFrame) -> pd.DataFrame:
    published = labels.add_prefix("published_").rename(columns={"published_observer": "code"})
    published["strength"] = strengths
    originals = metadata.rename(columns={name: f"original_{name}" for name in published})
    return pd.concat([published, originals], axis=1)


def _files(public: pd.DataFrame, sizes: Any) -> Iterator[tuple[str, Any]]:
    """Deal the recordings into files, sorted by their labels: the raw order would name people."""
    ordered = public.sort_values(list(public), key=_sortable)
    for code, labels in ordered.groupby("observer"):
        rows = labels.index.to_numpy()
        parts = (sizes[rows].cumsum() - sizes[rows]) // _SAMPLES_PER_FILE
        for number, part in enumerate(np.unique(parts), 1):
            yield f"{code}{f'_{number:03}' if parts.any() else ''}.csv", rows[parts == part]


def _sortable(column: pd.Series) -> pd.Series:
    return column if pd.api.types.is_numeric_dtype(column) else column.astype(str)


def _table(gaze: Recordings, public: pd.DataFrame) -> pd.DataFrame:
    rows = np.arange(len(gaze)).repeat(gaze.n_samples)
    table = public.astype("category").take(rows).reset_index(drop=True)
    for name in public.select_dtypes("number"):
        table[name] = public[name].to_numpy()[rows]
    if not np.isnan(gaze.time).all():
        table["time_ms"] = gaze.time.round(3)
    for axis, values in zip("xy", gaze.positions.round(_DECIMALS[gaze.unit]).T, strict=True):
        table[f"{axis}_{gaze.unit}"] = pd.array(values, "Float64")
    return table


def _readme(
    strength: str, unmixed: pd.DataFrame, keep: list[str], used: set[str], raw: Recordings
) -> str:
    paragraphs = [
        f"Protected gaze, format {_FORMAT}. Made by skgaze {__version__} at the strength "
        f"{strength!r}.",
        "Each table has one row for each sample, and an empty position where gaze was lost or the "
        "eye blinked. Time starts at zero. Observers have random codes, and so have the stimuli "
        "and sessions that fewer than five people share. The codes imply no order.",
        *cautions_for(used),
        "Treat it as personal data.",
    ]
    if strength == "mixed" and len(unmixed):
        paragraphs.insert(
            2,
            "These stimuli had too few people to be mixed, and have the strength 'strong': "
            f"{stimuli_and_groups(unmixed, keep, len(unmixed))}.",
        )
    if raw.screen is not None:
        paragraphs.append(f"It was recorded on {raw.screen}. Degrees count from the centre.")
    return (
        "\n\n".join(textwrap.fill(text, 96, break_on_hyphens=False) for text in paragraphs) + "\n"
    )
