"""Protected gaze as a folder of tables that can be published, and its key."""

import secrets
import shutil
import textwrap
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from .. import __version__
from .._files import check_writable, real_path, write_files
from ..containers import Recordings, degrees_per_unit
from ..privacy import NO_PROOF, Deidentifier, destroyed, publishable, strength_named
from ._csv import write_csv

_FORMAT = 1
_SAMPLES_PER_FILE = 1_000_000
_DECIMALS = {"deg": 4, "px": 3, "normalized": 6}


def write_protected(
    recordings: Recordings,
    folder: str | Path,
    *,
    strength: str = "standard",
    detector: Any = "adaptive",
    keep: str | Iterable[str] = (),
    key: str | Path | None = None,
) -> Path:
    """Protect raw gaze with an unseeded `skgaze.Deidentifier`, and write it for publication.

    Each observer gets a random code and a CSV table that `skgaze.read` opens, or several tables
    of about a million samples. Each recording's time starts at zero. Positions are in degrees
    where those are known, since a table cannot hold the screen. A ``README.txt`` tells readers
    what is synthetic. The folder appears whole or not at all, and nothing is ever replaced.

    Of the metadata, only the stimulus, the session and the columns in `keep` are published. A
    stimulus or session loses its folders, and is replaced if it holds a date, a time or its
    observer's name.

    Parameters
    ----------
    recordings : Recordings
        The raw gaze, in memory or on disk.
    folder : str or Path
        A new or empty folder.
    strength, detector : optional
        As for `skgaze.Deidentifier`.
    keep : str or list of str, default=()
        Further metadata to publish as it is. An age or a diagnosis can name a person too.
    key : str or Path, optional
        The CSV file that leads from each published recording back to all of its metadata. Only
        its owner can read it. By default it is beside the folder, as ``<folder>-key.csv``.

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
    strength_named(strength)
    folder, key = check_protected_folder(folder, key)
    public, secret = publishable(recordings.metadata, keep)
    gaze = cast(Recordings, Deidentifier(strength, detector=detector).fit_transform(recordings))
    if degrees_per_unit(gaze.unit, gaze.screen) is not None:
        gaze = gaze.to_unit("deg")
    draft = folder.with_name(f".{secrets.token_hex(16)}.part")
    draft.mkdir(parents=True)
    try:
        for name, rows in _files(public["observer"], gaze.n_samples):
            with (draft / name).open("wb") as file:
                write_csv(_table(gaze[rows].load(), public.iloc[rows]), file)
        (draft / "README.txt").write_text(_readme(strength, recordings), "utf-8")
        write_files({key: partial(write_csv, secret)}, private=True)
        try:
            if folder.exists():
                folder.rmdir()  # It fails unless the folder is still empty.
            draft.rename(folder)
        except OSError:
            key.unlink()
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return key


def check_protected_folder(
    folder: str | Path, key: str | Path | None = None, private: Iterable[Path] = ()
) -> tuple[Path, Path]:
    """Refuse what `write_protected` would, and any of these private paths inside the folder."""
    folder = real_path(Path(folder).expanduser())
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise FileExistsError(
            f"{folder} is not a new or empty folder. Everything in it will be published, so "
            "choose another."
        )
    key = folder.with_name(f"{folder.name}-key.csv") if key is None else Path(key).expanduser()
    for path in (key, *private):
        if real_path(path).is_relative_to(folder):
            raise ValueError(f"{path} would be published with {folder}. Put it elsewhere.")
    if key.is_file():
        raise FileExistsError(f"The key {key} exists, and is never replaced. Choose another key.")
    check_writable([folder.with_name(f"{folder.name}.part"), key], overwrite=True)
    return folder, key


def _files(codes: pd.Series, sizes: Any) -> Iterator[tuple[str, Any]]:
    """Deal the recordings into files in the order of the codes, so that file times tell nothing."""
    for code, rows in sorted(codes.groupby(codes).indices.items()):
        parts = (sizes[rows].cumsum() - sizes[rows]) // _SAMPLES_PER_FILE
        for number, part in enumerate(np.unique(parts), 1):
            yield f"{code}{f'_{number:03}' if parts.any() else ''}.csv", rows[parts == part]


def _table(gaze: Recordings, public: pd.DataFrame) -> pd.DataFrame:
    rows = np.arange(len(gaze)).repeat(gaze.n_samples)
    table = public.astype("category").take(rows).reset_index(drop=True)
    for name in public.select_dtypes("number"):
        table[name] = public[name].to_numpy()[rows]
    if not np.isnan(gaze.time).all():
        table["time_ms"] = (gaze.time - gaze.time[gaze.offsets[rows]]).round(3)
    for axis, values in zip("xy", gaze.positions.round(_DECIMALS[gaze.unit]).T, strict=True):
        table[f"{axis}_{gaze.unit}"] = pd.array(values, "Float64")
    if gaze.breaks is not None and gaze.breaks.any():
        table["segment"] = gaze.breaks.cumsum()
    return table


def _readme(strength: str, raw: Recordings) -> str:
    paragraphs = [
        f"Protected gaze, format {_FORMAT}. Made by skgaze {__version__} at the strength "
        f"{strength!r}.",
        "Each table has one row for each sample, and an empty position where gaze was lost or the "
        "eye blinked. Observers have random codes, and each recording's time starts at zero.",
        destroyed([strength]),
        f"{NO_PROOF} Treat it as personal data.",
    ]
    if raw.screen is not None:
        paragraphs.append(f"It was recorded on {raw.screen}. Degrees count from the centre.")
    return "\n\n".join(textwrap.fill(text, 96) for text in paragraphs) + "\n"
