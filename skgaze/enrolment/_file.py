"""A gallery's file: an uncompressed NumPy archive of numbers, with a header in JSON."""

import json
import math
import os
import zipfile
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from .._files import check_writable, write_files
from ._matching import Cohort
from ._stored_embedding import cannot_store, rebuild_embedding, take_apart
from ._templates import Template
from ._thresholds import ImpostorTail, Tails

FORMAT = "skgaze gallery"
VERSION = 1

Arrays = dict[str, NDArray[Any]]
AnyGallery = TypeVar("AnyGallery")

# What zipfile, NumPy, JSON and the rebuilding raise for content that `save` did not write.
_DAMAGE = (
    zipfile.BadZipFile,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def locked(path: Path) -> AbstractContextManager[Any]:
    """Keep other editors of a gallery's file waiting."""
    path = path.resolve()
    check_writable([path], overwrite=True)
    return FileLock(path.with_name(f".{path.name}.lock"), mode=0o600)


def write_gallery(path: Path, gallery: Any) -> None:
    """Write a fitted gallery."""
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(f"{path} is write-protected, so it was not changed.")
    header, arrays = _parts(gallery)
    try:
        text = json.dumps(header, default=np.generic.item)
    except TypeError as error:
        raise cannot_store("has names or settings that are neither text nor numbers") from error
    members: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8)}
    members |= {name: _narrowest(array) for name, array in arrays.items()}
    contents = {path.resolve(): lambda file: np.savez(file, **members)}
    write_files(contents, overwrite=True, private=True)


def read_gallery(path: Path, gallery: AnyGallery) -> AnyGallery:
    """Fill a new gallery from a file."""
    with path.open("rb") as file:
        if file.read(1) == b"\x80":
            raise ValueError(
                f"{path} is a pickle, not a gallery file. If you trust it, open it with "
                "joblib.load, and call save on the result."
            )
        try:
            header, arrays = _members(file)
            if header["format"] != FORMAT:
                raise ValueError("It has another format.")
            if header["version"] <= VERSION:
                _restore(gallery, header, arrays)
                return gallery
        except _DAMAGE as error:
            raise ValueError(
                f"{path} is not a gallery file, or it is cut short or corrupt. Check the path, "
                "or restore the file from a backup. What joblib.dump wrote, joblib.load opens."
            ) from error
    raise ValueError(
        f"{path} is a gallery of format {header['version']}, which is newer than this skgaze can "
        f"read (format {VERSION}). Upgrade skgaze."
    )


def _members(file: BinaryIO) -> tuple[dict[str, Any], Arrays]:
    with zipfile.ZipFile(file) as packed:
        # Without compression, a small file cannot unfold into all of the memory.
        if any(member.compress_type for member in packed.infolist()) or packed.testzip():
            raise ValueError("A member is compressed, or fails its checksum.")
    with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        header = json.loads(archive["header"].tobytes())
        if header["version"] > VERSION:
            return header, {}
        arrays = {name: archive[name].astype(float) for name in archive.files if name != "header"}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("A number is not finite.")
    return header, arrays


def _narrowest(array: NDArray[Any]) -> NDArray[Any]:
    """Give the array in the smallest type that loses nothing."""
    array = np.asarray(array, float)
    with np.errstate(over="ignore", under="ignore"):
        candidates = (array.astype(kind) for kind in (np.float16, np.float32))
        return next((narrow for narrow in candidates if np.array_equal(narrow, array)), array)


def _parts(gallery: Any) -> tuple[dict[str, Any], Arrays]:
    embedding, arrays = take_apart(gallery.embedding_)
    people, cohort, tails = gallery._people(), gallery._cohort, gallery._tails
    probes, probed = gallery.calibration_ or (np.zeros(0), None)
    header = {
        "format": FORMAT,
        "version": VERSION,
        "parameters": {k: v for k, v in gallery.get_params(deep=False).items() if k != "embedding"},
        "embedding": embedding,
        "default_embedding": gallery.embedding is None,
        "people": [
            {
                "name": name,
                "evidence": None if math.isnan(template.evidence) else template.evidence,
                "sources": template.sources,
            }
            for name, template in people.items()
        ],
        "training_people": list(gallery.cohort_),
        "cohort": {k: getattr(cohort, k) for k in ("size", "usual_similarity", "usual_square")},
        "calibration_people": None if probed is None else probed.tolist(),
        "guards_by_people": gallery._guards_by_people,
        "tails": tails and {scale: _listed(tail) for scale, tail in tails._asdict().items()},
    }
    return header, arrays | {
        "templates": np.array(list(gallery.templates_.values())),
        "training_templates": np.array(list(gallery.cohort_.values())),
        "cohort_mean": cohort.mean,
        "cohort_axes": cohort.axes,
        "cohort_band_energies": cohort.band_energies,
        "calibration_probes": probes,
    }


def _restore(gallery: Any, header: dict[str, Any], arrays: Arrays) -> None:
    width = len(arrays["cohort_mean"])

    def rows(name: str, count: int = -1) -> NDArray[Any]:
        return arrays[name].reshape(count, width)

    settings, gallery.embedding_ = rebuild_embedding(header["embedding"], arrays, width)
    gallery.set_params(**header["parameters"])
    gallery.embedding = None if header["default_embedding"] else settings
    gallery._check_settings()
    gallery._cohort = Cohort(
        mean=arrays["cohort_mean"],
        axes=rows("cohort_axes"),
        band_energies=arrays["cohort_band_energies"],
        **header["cohort"],
    )
    people, trained = header["people"], header["training_people"]
    gallery._keep(
        {
            person["name"]: Template(
                vector, float(person["evidence"] or math.nan), tuple(person["sources"])
            )
            for person, vector in zip(people, rows("templates", len(people)), strict=True)
        }
    )
    gallery.cohort_ = dict(zip(trained, rows("training_templates", len(trained)), strict=True))
    gallery._trained_on = frozenset(map(gallery._digest, trained))
    gallery.calibration_ = None
    if (probed := header["calibration_people"]) is not None:
        gallery.calibration_ = rows("calibration_probes", len(probed)), np.array(probed)
    gallery._guards_by_people = header["guards_by_people"]
    if tails := header["tails"]:
        gallery._tails = Tails(**{scale: _tail(**tail) for scale, tail in tails.items()})


def _listed(tail: ImpostorTail) -> dict[str, Any]:
    return {"rates": tail.rates.tolist(), "scores": tail.scores.tolist(), "decay": tail.decay}


def _tail(rates: list[float], scores: list[float], decay: float) -> ImpostorTail:
    return ImpostorTail(np.array(rates, float), np.array(scores, float), float(decay))
