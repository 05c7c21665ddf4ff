"""A gallery's file: an uncompressed NumPy archive of numbers, with a header in JSON."""

import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from .._files import real_path, write_files
from .._pickling import migrations
from ..inspection import NO_FINGERPRINT
from ..models._storage import Arrays, cannot_store, steps_apart, steps_together
from ._calibrator import Calibration, Findings, TailCalibrator
from ._embedders import KINDS, Embedded, Embedder, TransformerEmbedder
from ._judge import GalleryState, Training
from ._scorer import SiteScorer
from ._setups import UNKNOWN
from ._templates import Addition, Probes
from ._views import Cohort

Built = TypeVar("Built")

FORMAT, VERSION = "skgaze gallery", 3
_UNKNOWN_NUMBER = -1024  # The file holds no NaN, so that one is a sign of damage.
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


class UnknownEmbedderError(Exception):
    """A file names an embedder that no imported class stands for."""


def write_gallery(path: Path, parameters: dict[str, Any], state: GalleryState) -> None:
    """Write a fitted gallery."""
    header, arrays = _taken_apart(parameters, state)
    try:
        header = {"format": FORMAT, "version": VERSION} | header
        text = json.dumps(header, default=lambda value: value.tolist(), allow_nan=False)
        members: dict[str, Any] = {name: _narrowest(array) for name, array in arrays.items()}
    except (AttributeError, TypeError, ValueError) as error:
        raise cannot_store("has names or settings that are neither text nor numbers") from error
    members["header"] = np.frombuffer(text.encode(), np.uint8)
    contents = {real_path(path): lambda file: np.savez(file, **members)}
    write_files(contents, overwrite=True, private=True)


def read_gallery(path: Path, build: Callable[[dict[str, Any], GalleryState], Built]) -> Built:
    """Read a file's parameters and state, and build a gallery from them."""
    with real_path(path).open("rb") as file:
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
                is_old = header["version"] < VERSION
                read = migrations().gallery_from_file if is_old else _put_together
                parameters, state = read(header, arrays)
                widths = zip(state.scorer._widths, state.widths, strict=True)
                if any(trained not in (None, held) for trained, held in widths):
                    raise ValueError("The templates and the scorer differ in width.")
                return build(_parameters_together(parameters, state), state)
        except UnknownEmbedderError as error:
            raise ValueError(f"{path} {error}") from None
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
        arrays = {name: archive[name] for name in archive.files if name != "header"}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("A number is not finite.")
    return header, arrays


def _narrowest(array: NDArray[Any]) -> NDArray[Any]:
    """Give real numbers in the smallest type that loses nothing."""
    if not np.isfinite(array := np.asarray(array)).all():
        raise ValueError("A number is not finite.")
    with np.errstate(over="ignore", under="ignore"):
        candidates = (array.astype(kind) for kind in (np.float16, np.float32))
        exact = (narrow for narrow in candidates if np.array_equal(narrow, array))
        return next(exact, array) if array.dtype.kind == "f" else array


def _taken_apart(parameters: dict[str, Any], state: GalleryState) -> tuple[dict[str, Any], Arrays]:
    scorer, calibration = state.scorer, state.calibration
    prints = calibration.fingerprints if calibration else ()
    arrays: Arrays = {
        "scorer/home": np.nan_to_num(scorer.home_, nan=_UNKNOWN_NUMBER),
        "training/templates": np.array(list(state.cohort.values())),
        "training/gaze": state.training.gaze,
    }
    for place, cohort in enumerate(scorer.cohorts_):
        if cohort:
            arrays |= {f"scorer/mean{place}": cohort.mean, f"scorer/axes{place}": cohort.axes}
    header = {
        "parameters": {name: _described(value) for name, value in parameters.items()},
        "embedders": [
            _embedder_apart(embedder, f"embedder{place}", arrays)
            for place, embedder in enumerate(state.embedders)
        ],
        "scorer": scorer.get_params(),
        "constants": scorer.constants_,
        "cohort_floors": [cohort and cohort.floor for cohort in scorer.cohorts_],
        "calibrator": state.calibrator.get_params(),
        "findings": [findings._asdict() for findings in state.findings],
        "people": [
            {"name": name, "additions": list(map(_addition_apart, person))}
            for name, person in state.people.items()
        ],
        "calibration_people": calibration.people.tolist() if calibration else [],
        "calibration_fingerprints": list(map(len, prints)),
        "training_people": list(state.cohort),
        "salt": state.training.salt.hex(),
        "trained_on": sorted(digest.hex() for digest in state.training.digests),
    }
    if additions := [addition for person in state.people.values() for addition in person]:
        arrays |= _probes_apart("templates", Probes.concat([a.whole for a in additions]))
        arrays["templates/fingerprints"] = np.concatenate([a.fingerprint for a in additions])
        deviations = [parts.ravel() for addition in additions for parts in addition.deviations]
        arrays["templates/deviations"] = np.concatenate([np.zeros(0, np.float16), *deviations])
    if calibration:
        arrays |= _probes_apart("calibration", calibration.probes)
        arrays["calibration/fingerprints"] = np.concatenate([NO_FINGERPRINT, *prints])
    return header, arrays


def _described(parameter: Any) -> Any:
    """Write ``{}`` for an estimator, which is rebuilt from the fitted one."""
    if isinstance(parameter, list | tuple):
        return list(map(_described, parameter))
    return {} if hasattr(parameter, "get_params") else parameter


def _put_together(header: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], GalleryState]:
    """Give the parameters and the state."""
    embedders = tuple(
        embedder_together(described, f"embedder{place}", arrays)
        for place, described in enumerate(header["embedders"])
    )
    scorer, calibrator = SiteScorer(**header["scorer"]), TailCalibrator(**header["calibrator"])
    scorer.constants_, scorer.home_ = header["constants"], _with_unknowns(arrays["scorer/home"])
    learned = {name: a.astype(float) for name, a in arrays.items() if name.startswith("scorer/")}
    scorer.cohorts_ = [
        floor and Cohort(learned[f"scorer/mean{place}"], learned[f"scorer/axes{place}"], floor)
        for place, floor in enumerate(header["cohort_floors"])
    ]
    probed, trained = header["calibration_people"], arrays["training/templates"].astype(float)
    state = GalleryState(
        embedders,
        scorer,
        calibrator,
        cohort=dict(zip(header["training_people"], trained, strict=True)),
        findings=tuple(Findings(**findings) for findings in header["findings"]),
        training=Training(
            bytes.fromhex(header["salt"]),
            frozenset(map(bytes.fromhex, header["trained_on"])),
            arrays["training/gaze"].astype(NO_FINGERPRINT.dtype),
        ),
    ).with_people(_people_together(header["people"], arrays, len(embedders)))
    if probed:
        probes = _probes_together("calibration", arrays, len(embedders), len(probed))
        sizes = header["calibration_fingerprints"]
        prints = runs(arrays["calibration/fingerprints"], sizes) if sizes else []
        state.calibration = Calibration(probes, np.array(probed), prints)
    return header["parameters"], state


def _parameters_together(described: dict[str, Any], state: GalleryState) -> dict[str, Any]:
    unfitted = [
        e.transformer if isinstance(e, TransformerEmbedder) else clone(e) for e in state.embedders
    ]
    parts = {
        "embedding": unfitted[0] if len(unfitted) == 1 else unfitted,
        "scorer": clone(state.scorer),
        "calibrator": clone(state.calibrator),
    }
    parameters = described | {name: part for name, part in parts.items() if described[name] == {}}
    if isinstance(views := described["embedding"], list):
        names = views if len(views) == len(unfitted) else [{}] * len(unfitted)
        parameters["embedding"] = [n or view for n, view in zip(names, unfitted, strict=True)]
    return parameters


def _addition_apart(addition: Addition) -> dict[str, Any]:
    return {
        "date": addition.date,
        "source": addition.source,
        "is_update": addition.is_update,
        "matched": addition.matched,
        "fingerprint": len(addition.fingerprint),
        "deviations": [parts.shape for parts in addition.deviations],
    }


def _people_together(people: list[dict[str, Any]], arrays: Arrays, n_views: int) -> dict[Any, Any]:
    if not (described := [addition for person in people for addition in person["additions"]]):
        return {}
    wholes = _probes_together("templates", arrays, n_views, len(described))
    prints = runs(arrays["templates/fingerprints"], [one["fingerprint"] for one in described])
    sizes = [rows * width for one in described for rows, width in one["deviations"]]
    deviations = iter(runs(arrays["templates/deviations"], sizes))
    additions = (
        Addition(
            wholes.take(slice(row, row + 1)),
            tuple(next(deviations).reshape(shape) for shape in one["deviations"]),
            prints[row],
            *(one[name] for name in ("date", "source", "is_update", "matched")),
        )
        for row, one in enumerate(described)
    )
    return {p["name"]: tuple(next(additions) for _ in p["additions"]) for p in people}


def runs(values: NDArray[Any], sizes: list[int]) -> list[NDArray[Any]]:
    """Cut values into runs of these sizes, which must use them up."""
    return np.split(values.reshape(sum(sizes)), np.cumsum(sizes, dtype=int)[:-1])


def _probes_apart(folder: str, probes: Probes) -> Arrays:
    arrays = {f"{folder}/setups": probes.setups, f"{folder}/seconds": probes.seconds}
    for place, (vectors, evidence) in enumerate(probes.views):
        arrays |= {f"{folder}/vectors{place}": vectors, f"{folder}/evidence{place}": evidence}
    return {name: np.nan_to_num(array, nan=_UNKNOWN_NUMBER) for name, array in arrays.items()}


def _probes_together(folder: str, arrays: Arrays, n_views: int, count: int) -> Probes:
    def member(name: str, *shape: int) -> NDArray[Any]:
        return arrays[f"{folder}/{name}"].astype(float).reshape(count, *shape)

    views = (
        Embedded(member(f"vectors{place}", -1), _with_unknowns(member(f"evidence{place}")))
        for place in range(n_views)
    )
    return Probes(tuple(views), _with_unknowns(member("setups", len(UNKNOWN))), member("seconds"))


def _with_unknowns(values: NDArray[Any]) -> NDArray[Any]:
    return np.where(values == _UNKNOWN_NUMBER, np.nan, values.astype(float))


def _embedder_apart(embedder: Embedder, folder: str, arrays: Arrays) -> dict[str, Any]:
    if isinstance(embedder, TransformerEmbedder):
        steps, found = steps_apart(embedder.transformer_)
        settings = {"steps": steps, "evidence_unit": embedder.evidence_unit}
        found |= {} if embedder.variances_ is None else {"weighing": embedder.variances_}
    else:
        found = {name: v for name, v in vars(embedder).items() if isinstance(v, np.ndarray)}
        settings = {name: value for name, value in vars(embedder).items() if name not in found}
        if changed := [name for name, value in settings.items() if not _is_plain(value)]:
            raise cannot_store(f"has an embedder whose {changed[0]} is no array or value of JSON")
    if any(array.dtype.kind not in "biuf" for array in found.values()):
        raise cannot_store(f"has an embedder, {embedder.kind}, with arrays that are not numbers")
    arrays |= {f"{folder}/{name}": array for name, array in found.items()}
    types = {name: array.dtype.name for name, array in found.items()}
    return {
        "kind": embedder.kind,
        "version": embedder.version,
        "settings": settings,
        "arrays": types,
    }


def _is_plain(value: Any) -> bool:
    """Tell whether JSON gives a value back. It would turn keys into text, and series into lists."""
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_plain(item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, str | int | float | np.generic | None)


def embedder_together(described: dict[str, Any], folder: str, arrays: Arrays) -> Embedder:
    """Rebuild an embedder from its entry in the header and its folder of arrays."""
    if (kind := KINDS.get((described["kind"], described["version"]))) is None:
        raise UnknownEmbedderError(
            f"has an embedder of the kind {described['kind']!r}, version {described['version']}, "
            "which is not known here. If it is your own, import its class first. Otherwise "
            "upgrade skgaze."
        )
    settings, found = (
        described["settings"],
        {
            name: arrays[f"{folder}/{name}"].astype(
                float if dtype == "float16" else dtype, copy=False
            )
            for name, dtype in described["arrays"].items()
        },
    )
    if kind is TransformerEmbedder:
        steps = steps_together(settings["steps"], found)
        return kind.of_fitted(*steps, settings["evidence_unit"], found.get("weighing"))
    embedder: Any = object.__new__(kind)  # As unpickling does, so that it takes no later default.
    vars(embedder).update(settings | found)
    return embedder
