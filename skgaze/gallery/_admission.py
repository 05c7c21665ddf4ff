"""Every change of a gallery's people, with the checks that keep a wrong one out."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from unicodedata import combining, normalize

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, pdtrc

from .._text import counted, listing
from .._warnings import silenced, warn
from ..containers import Trials, as_trials
from ..exceptions import MismatchWarning, NotEnoughEvidenceError
from ..inspection import fresh_share, is_copy, moves_like_an_eye
from ..models import labelled_recordings
from ._calibrator import SURELY_MISNAMED, Calibration, Findings, likely_aliases, strangers_scale
from ._embedders import Floats
from ._judge import Decisions, GalleryState, Judge, as_text
from ._mistakes import differences, frozen_axis, has_frozen_axis, likely_mistake
from ._setups import SIGNAL_ODDS, has_signature, pooled_setup, tracked_share
from ._sites import Matcher
from ._templates import (
    LEAST_FRESH_SHARE,
    Addition,
    Person,
    Probes,
    additions_from_gaze,
    additions_from_rows,
    encode_names,
    gathered,
    template_of,
)

# Rates that are chosen, not fitted.
UPDATE_STRICTNESS = 20  # A stranger's probe is added this many times less often than accepted.
MOST_UPDATES = 8
_MISMATCHES_MISSED = 0.01  # The share of strangers' additions that may go unnoticed.
_FALSE_DOUBLES = 0.01  # The share of enrolments that may be told of a double in vain.
_REFUSED_IN_VAIN = 0.001  # The share of good calibrations.
_HEAVIER_TAIL = 3  # So many times more strangers may reach a high score than a normal tail says.
_LOOKALIKES = 2e-4  # Pairs of strangers who match as one person does. Of BioEye's, half as many do.
_MOST_TO_DIAGNOSE = 8
_LEAST_TRACKED = 0.4  # A chosen limit, below which no enrolment of the model card's labs lies.
# Numbers in a source that name nobody.
_DATES_AND_SESSIONS = r"\d{4}-\d\d-\d\d|^(session|stimulus) \d+(, \d+)*( and \d+ more)?$"


def enrolled(judge: Judge, X: Any, y: Any, *, add: bool, source: str | None) -> Judge:
    """Give the judge of the gallery with these people in it."""
    state = judge.state
    earlier = state.people if add else {}
    new, gaze = _additions(judge, X, y, earlier, source)
    if not new:
        return judge
    new |= _tested_as_claims(judge, {name: new[name] for name in new if name in earlier})
    joined = {name: (*earlier.get(name, ()), addition) for name, addition in new.items()}
    _refuse_too_little(judge, joined)
    later = judge.of(state.with_people(state.people | joined))
    if (calibration := state.calibration) and (firsts := new.keys() - earlier.keys()):
        false = later.matcher.false_scores(calibration.probes, calibration.columns_in(later.names))
        _refuse_wrong_names(later, calibration.people, false, firsts)
    if gaze is not None:
        if judge.counts_saccades:
            _refuse_broken_gaze(later, new, gaze)
            _warn_of_signals(new)
        # Who was enrolled before may turn out to be the odd one, once the newcomers are more.
        checked = new | state.people if len(new) > len(state.people) else new
        _warn_of_setups(later, list(checked), gaze)
    _warn_of_doubles(later, [name for name in new if name not in earlier], set(new))
    return later


def _additions(
    judge: Judge, X: Any, y: Any, earlier: dict[Any, Person], source: str | None
) -> tuple[dict[Any, Addition], Trials | None]:
    """Make the additions of those who gave new gaze. Give that gaze too, one trial for each."""
    embedders = judge.state.embedders
    if not isinstance(X, Trials):
        return additions_from_rows(judge.embed(X), y, source), None
    people = gathered(*_eye_movements(judge, X, y), earlier)
    if people.n_left_out:
        warn(
            "already_enrolled",
            f"Left out {counted(people.n_left_out, 'recording')} that the template already held."
            + " To correct their unit or geometry, enrol with add=False (--replace in the shell)."
            * bool(earlier),
        )
    new = additions_from_gaze(embedders, people, source)
    for addition in list(new.values())[:1]:
        judge.check_widths(addition.whole)
    return new, people.trials


def _eye_movements(judge: Judge, X: Trials, y: Any) -> tuple[Trials, Any]:
    """Leave out the recordings that are no eye's, since a template would match all their kind."""
    if not judge.counts_saccades:
        return X, y
    (names, codes), each = encode_names(y, len(X)), as_trials(X.recordings)
    owners, rows = labelled_recordings(X.membership, codes)
    if (is_eye := moves_like_an_eye(each)[rows]).all():
        return X, y
    if others := [names[code] for code in np.setdiff1d(owners, owners[is_eye])]:
        raise NotEnoughEvidenceError(
            f"The recordings of {listing(others)} do not look like eye movement, which rests and "
            "jumps in turn. Nobody was enrolled. Check that they hold gaze with saccades, at the "
            "right sampling rate, or leave those people out.",
            dict.fromkeys(others, judge.minimum),
        )
    stimuli = X.recordings.metadata["stimulus"].take(rows[~is_eye])
    left_out = list(map("{} on {}".format, (names[code] for code in owners[~is_eye]), stimuli))
    warn(
        "no_eye_movement",
        f"Left out {counted(len(left_out), 'recording')} of noise, a steady fixation or another "
        f"signal that does not rest and jump as an eye does: {listing(left_out, 3)}.",
    )
    return each[rows[is_eye]], [names[code] for code in owners[is_eye]]


def _tested_as_claims(judge: Judge, added: dict[Any, Addition]) -> dict[Any, Addition]:
    """Note in each addition whether it passes as the person to whom it is added."""
    for name in added:
        if math.isnan(judge.state.people[name][0].whole.views[0].evidence.item()):
            raise ValueError(
                f"The template of {name} was stored without its number of saccades, so "
                "nothing can be added to it. Enrol that person anew, from all recordings."
            )
    if not added or (threshold := judge.quiet_threshold(_MISMATCHES_MISSED, "claim")) is None:
        return added
    probes = Probes.concat([addition.whole for addition in added.values()])
    found = judge.decide(probes, list(added), threshold)
    # Gaze that is too short fails too, since many such pieces add up to a template.
    tested = ~found.unproven
    if failed := judge.names[found.columns[tested & ~found.passed]].tolist():
        warn(
            "mismatch",
            f"The gaze to add to {listing(failed)} does not match the template, or is too short to "
            "tell. If it is another person's, they will pass under that name; if it is from "
            "another set-up, it is safe.",
            MismatchWarning,
        )
    return {
        name: replace(addition, matched=bool(found.passed[row]) if tested[row] else None)
        for row, (name, addition) in enumerate(added.items())
    }


def _refuse_too_little(judge: Judge, people: dict[Any, Person]) -> None:
    lacking = {name: int(judge.needed(template_of(person))[0]) for name, person in people.items()}
    if not (needed := {name: more for name, more in lacking.items() if more}):
        return
    empty = [name for name, more in needed.items() if more == judge.minimum]
    lacks = listing(f"{name} needs {more} more" for name, more in needed.items())
    raise NotEnoughEvidenceError(
        f"Not enough evidence: a template needs {counted(judge.minimum, 'saccade')}, and {lacks}. "
        + (f"The recordings of {listing(empty)} hold no saccade. " if empty else "")
        + "Nobody was enrolled. Give longer recordings of raw samples, check their unit, or leave "
        "those people out.",
        needed,
    )


def _refuse_broken_gaze(judge: Judge, new: dict[Any, Addition], gaze: Trials) -> None:
    """Refuse gaze against whose strangers no test holds."""
    if refused := [name for name, addition in new.items() if not addition.whole.seconds.item()]:
        cause = "too little gaze is unbroken to show its set-up"
    elif refused := [
        name
        for row, (name, addition) in enumerate(new.items())
        if has_signature(addition.whole.setups)[0] and tracked_share(gaze[row]) < _LEAST_TRACKED
    ]:
        cause = (
            f"over {1 - _LEAST_TRACKED:.0%} of the gaze is lost, or left out as in a list of events"
        )
    else:
        people = judge.state.people.items()
        frozen = {name: has_frozen_axis(person[-1].whole.setups[0]) for name, person in people}
        if not (refused := [name for name in new if frozen[name]]) or all(frozen.values()):
            return  # Some trackers have one axis.
        cause = f"{frozen_axis(gaze[list(new).index(refused[0])])}, unlike in the others'"
    raise NotEnoughEvidenceError(
        f"In the recordings of {listing(refused)}, {cause}. Nobody was enrolled. Check the export, "
        "or leave those people out.",
        dict.fromkeys(refused, judge.minimum),
    )


def _warn_of_signals(new: dict[Any, Addition]) -> None:
    """Name those whose lone test has no power. A poor tracker's gaze can be among them."""
    if doubted := [name for name, one in new.items() if one.whole.setups[0, SIGNAL_ODDS] > 0]:
        warn(
            "random_signal",
            f"The recordings of {listing(doubted)} look more like a random signal than like gaze. "
            "Check that the columns hold gaze. Until several people are enrolled on this set-up, "
            "hardly any claim to be them is accepted.",
        )


def _warn_of_setups(judge: Judge, names: list[Any], gaze: Trials) -> None:
    """Say who of these is on another set-up than most, and how. The first ones' gaze is given."""
    usual, groups = judge.matcher.unusual(names)
    rows = dict(zip(names, range(len(gaze)), strict=False))
    for place, (group, is_apart) in enumerate(groups):
        mistake = None
        if group[0] in rows and place < _MOST_TO_DIAGNOSE:
            mistake = likely_mistake(gaze[rows[group[0]]], usual)
        if not (mistake or is_apart):
            continue
        setup = judge.state.people[group[0]][-1].whole.setups[0]
        warn(
            f"setup_of_{group[0]}",
            f"The set-up of {listing(group)} differs from the gallery's usual one: "
            f"{mistake or differences(setup, usual)}. "
            + (
                "Each set-up is scored by itself."
                if len(group) > 1
                else "Until others are enrolled on it, expect more errors for that person."
            ),
        )


def _warn_of_doubles(judge: Judge, names: list[Any], in_this_call: set[Any]) -> None:
    """Search the gallery for each new person, as if they were not in it."""
    if not names or len(judge.names) < 2:
        return
    if (threshold := judge.quiet_threshold(_FALSE_DOUBLES / len(names), "search")) is None:
        return
    pairs: dict[frozenset[Any], str] = {}
    for some in map(names.__getitem__, judge.matcher.batches(len(names))):
        templates = Probes.concat([template_of(judge.state.people[name]) for name in some])
        scores = np.fmax(judge.matcher.false_scores(templates, judge.columns(some)), -np.inf)
        for row in np.flatnonzero(scores.max(axis=1) >= threshold):
            name, double = some[row], judge.names.item(scores[row].argmax())
            pairs[frozenset((name, double))] = (
                "{} matches {}".format(*sorted((name, double)))
                if double in in_this_call
                else f"{name} matches {double}, who was already enrolled"
            )
    if pairs:
        warn(
            "two_names",
            f"{listing(pairs.values())}. If they are one person, remove one name: two templates "
            "lower each other's scores, and either name may be given.",
        )


def fit_to_add(judge: Judge, probes: Probes, found: Decisions, rate: float) -> NDArray[np.bool_]:
    """Tell which accepted probes are so surely their claimed people's that they may be added."""
    with silenced():
        usual, strict = (judge.thresholds(r, "claim") for r in (rate, rate / UPDATE_STRICTNESS))
    is_sure = found.scores.values >= strict[found.columns]
    fit = found.passed & is_sure & (found.best == found.columns)
    enrolments = {
        name: tuple(addition for addition in person if not addition.is_update)
        for name, person in judge.state.people.items()
    }
    # Otherwise each update could open the way for one a little further from the person.
    if fit.any() and enrolments != judge.state.people:
        anchor = judge.of(judge.state.with_people(enrolments))
        fit &= anchor.decide(probes, judge.names[found.columns], usual).passed
    templates = [judge.state.people[name][0] for name in judge.names[found.columns].tolist()]
    return fit & [not math.isnan(first.whole.views[0].evidence.item()) for first in templates]


def updated(judge: Judge, X: Trials | Probes, y: ArrayLike, source: str | None) -> GalleryState:
    """Add probes to templates. Past `MOST_UPDATES`, a person's oldest update makes room."""
    people = dict(judge.state.people)
    if isinstance(X, Trials):
        X, y = _eye_movements(judge, X, y)
    with silenced():  # They were examined as probes.
        if isinstance(X, Trials):
            new = additions_from_gaze(judge.state.embedders, gathered(X, y, people), source)
        else:
            new = additions_from_rows(X, y, source)
    for name, addition in new.items():
        person = (*people[name], replace(addition, is_update=True, matched=True))
        dropped = [addition for addition in person if addition.is_update][:-MOST_UPDATES]
        people[name] = tuple(addition for addition in person if addition not in dropped)
    return judge.state.with_people(people)


def calibrated(judge: Judge, X: Any, y: Any) -> GalleryState:
    """Give the state with these probes as its calibration, unless they do not fit the gallery."""
    state, (probes, prints) = judge.state, judge.embed_once(X)
    names, codes = encode_names(y, probes.size)
    given = Calibration(probes, people := np.array(names)[codes], prints)
    if (trained := state.training.holds(X, y)).any():
        raise _unfit(
            f"The model was trained on {listing(np.unique(people[trained]))}, who match others "
            "less than strangers do. Calibrate on other people; if these are others with the same "
            "names, rename them."
        )
    if prints:
        _refuse_copies(judge, given, codes)
    if not len(enough := np.flatnonzero(judge.needed(probes) == 0)):
        raise _unfit(
            f"None of these probes holds the {counted(judge.minimum, 'saccade')} that a decision "
            "needs. Give longer ones, and check their unit."
        )
    judge.warn_of_too_little(judge.needed(probes) > 0, "were left out of the calibration")
    calibration = given.take(enough)
    if state.people:
        false = judge.matcher.false_scores(calibration.probes, calibration.columns_in(judge.names))
        _refuse_wrong_names(judge, calibration.people, false, state.people)
        _refuse_misfits(judge, calibration, false, X[enough] if prints else None)
    return replace(state, calibration=calibration, findings=())


def _unfit(cause: str) -> ValueError:
    return ValueError(f"{cause} The gallery was not changed.")


def _refuse_copies(judge: Judge, given: Calibration, codes: NDArray[np.intp]) -> None:
    one_each = [given.fingerprints[row] for row in np.unique(codes, return_index=True)[1]]
    if fresh_share(np.concatenate(one_each)) < LEAST_FRESH_SHARE:
        raise _unfit("These probes hold the same gaze under several names. Give each one once.")
    if not judge.state.people:
        return
    originals, columns = given.originals_in(judge.matcher), given.columns_in(judge.names)
    for row in np.flatnonzero(columns >= 0).tolist():
        if is_copy(given.fingerprints[row], judge.gaze_of([columns[row]]), len(columns)):
            originals[row] = columns[row]
    if len(copied := np.unique(originals[originals >= 0])):
        raise _unfit(
            f"These probes hold a copy of the gaze that {listing(judge.names[copied])} was "
            "enrolled from, whose match shows nothing. Calibrate on new recordings."
        )


def _refuse_wrong_names(judge: Judge, people: NDArray[Any], false: Floats, new: Any) -> None:
    """Refuse probes of the `new` people under other names, which would lock everyone out."""
    if np.isnan(false).all():
        return
    _refuse_likely_names(judge, people, false, lambda name: _spellings(name)[-1], by_chance=0.5)
    # Visitors may be numbered as members are, so there the gaze must rule out chance.
    _refuse_likely_names(judge, people, false, _numbers_in, by_chance=_REFUSED_IN_VAIN)
    _refuse_other_names(judge, people, false, new)


def _refuse_likely_names(
    judge: Judge, people: NDArray[Any], false: Floats, key: Callable[[Any], Any], by_chance: float
) -> None:
    """Refuse names that have the key of enrolled ones, if their gaze is like those people's too."""
    known = {key(name): column for column, name in enumerate(judge.names.tolist())}
    columns = np.array([known.get(key(name), -1) for name in people.tolist()])
    rows = np.flatnonzero((columns >= 0) & ~np.isnan(false).any(axis=1))
    pairs = dict.fromkeys(f"{people[row]} for {judge.names[columns[row]]}" for row in rows)
    least = -ndtri(by_chance) * math.sqrt(math.pi / 2 / max(len(pairs), 1))  # For a median.
    others = np.where(columns[:, None] == np.arange(len(judge.names)), np.nan, false)
    centre, spread = strangers_scale(others, n) if (n := np.isfinite(others).sum()) else (0, 1)
    if pairs and np.median(false[rows, columns[rows]]) > centre + spread * max(least, 1):
        raise _unfit(
            "The calibration's names are spelled otherwise than the gallery's: "
            f"{listing(pairs, 3)}. Their true claims would count as strangers', so make them agree."
        )


def _numbers_in(name: Any) -> Any:
    return tuple(filter(str.isdigit, _spellings(name)[0])) or name


def _refuse_misfits(judge: Judge, calibration: Calibration, false: Floats, gaze: Any) -> None:
    """Refuse probes from another set-up, and ones that fail people whom they ought to match."""
    matcher, probes = judge.matcher, calibration.probes
    columns, scores = calibration.columns_in(judge.names), matcher.compare(probes)
    members = np.flatnonzero(columns >= 0)
    true, expected = np.array(scores[:2])[:, members, columns[members]]
    limit = judge.state.calibrator._score_at(_MISMATCHES_MISSED)
    # On a weak tracker good probes fail too, so their failure shows nothing.
    has_members = len(np.unique(columns[members])) > 2
    should_pass = has_members and np.median(expected) > limit
    # Another task is another set-up too, but one on which people still match their templates.
    most_pass = has_members and np.median(true) > limit
    usual, offsets = matcher.nearest_spread(probes)
    if (offset := np.median(offsets)) > matcher.stray_offset:
        # On a noisy tracker one probe can look mistaken by chance, so the middle ones are pooled.
        middle = np.argsort(np.abs(offsets - offset))
        firsts = gaze.membership.indices[gaze.membership.indptr[middle]]
        mistake = likely_mistake(gaze.recordings[pd.unique(firsts)], usual, most_s=150)
        most_fail = should_pass and np.quantile(true, 0.75) < limit
        if mistake or most_fail or (offset > judge.state.scorer.far_offset and not most_pass):
            cause = mistake or differences(pooled_setup(probes.setups, probes.seconds), usual)
            raise _unfit(
                "These probes are from another set-up than the enrolled people's, so they say "
                f"nothing of strangers there: {cause}."
            )
    if matcher.lacks_setup.all() and not most_pass and _point_apart(matcher, probes):
        raise _unfit("These probes are from another tracker than the enrolled people's.")
    if should_pass and np.median(true) < np.nanquantile(false, 0.75):
        raise _unfit(
            "These probes of enrolled people match their own templates hardly better than other "
            "people's. Check their names, their unit and the screen."
        )


def _point_apart(matcher: Matcher, probes: Probes) -> bool:
    """Tell whether templates or probes nearly all point one way, which the others hardly share."""
    sides = probes, matcher.sites[0].templates
    pairs = (matcher.cosines(s, s)[np.triu_indices(s.size, 1)] for s in sides if s.size >= 8)
    across = max(np.median(matcher.cosines(*sides)), 0)
    return any(np.quantile(within, 0.1) > 4 * across for within in pairs)


def _refuse_other_names(judge: Judge, people: NDArray[Any], false: Floats, new: Any) -> None:
    """Refuse if other names match more templates than chance allows, or a few of them better."""
    best, n_people = likely_aliases(people, false), len(np.unique(people))
    by_chance = n_people * (_HEAVIER_TAIL * best["chance"] + _LOOKALIKES * len(judge.names))
    is_too_many = pdtrc(np.arange(len(best)), by_chance.to_numpy()) < _REFUSED_IN_VAIN
    matches = judge.names[best["column"]]
    pairs = np.array(list(map("{} matches {}".format, best["name"], matches)))
    is_new = np.isin(matches, list(new))
    if is_too_many[1:].any() and is_new.any():  # One pair may be twins.
        raise _unfit(
            "Some of the calibration's people are enrolled under other names: "
            f"{listing(pairs, 3)}. Their true claims would count as strangers', so give each "
            "person one name, in the calibration too."
        )
    if sure := pairs[is_new & (best["chance"] < SURELY_MISNAMED)].tolist():
        warn(
            "misnamed",
            f"In the calibration, {listing(sure, 3)} as a stranger hardly would, so that sets no "
            "threshold. If they are one person, calibrate again under one name.",
        )


def without(judge: Judge, gone: set[Any]) -> GalleryState:
    """Give the state with nothing that bears these names. What the calibration showed stays."""
    state = judge.state
    if state.calibration and not gone.isdisjoint(state.calibration.people.tolist()):
        stays = np.flatnonzero([name not in gone for name in state.calibration.people.tolist()])
        left = state.calibration.take(stays) if len(stays) else None
        state = replace(state, calibration=left, findings=_findings_to_keep(judge))
    return replace(
        state,
        embedders=tuple(embedder._forgetting(gone) for embedder in state.embedders),
        people=people_without(state.people, gone),
        cohort={name: vector for name, vector in state.cohort.items() if name not in gone},
    )


def _findings_to_keep(judge: Judge) -> tuple[Findings, ...]:
    """Give what the calibration shows, on each scale that scores can take as people come and go."""
    state, limits = judge.state, [judge.adapt_from]
    if state.calibration and not state.people:
        state, limits = state.with_people(_stand_ins(state.calibration)), [math.inf]
    if not any(embedder.n_parts for embedder in state.embedders):
        limits += [2, math.inf]
    shown = (Judge(state, limit, judge.min_saccades).findings for limit in limits)
    return tuple({found.is_raw: found for found in shown if found}.values())


def _stand_ins(calibration: Calibration) -> dict[Any, Person]:
    """Take each calibration person's first probe as their template."""
    names, first = np.unique(calibration.people, return_index=True)
    templates = [(Addition(calibration.probes.take([row])),) for row in first]
    return dict(zip(names.tolist(), templates, strict=True))


def people_without(people: dict[Any, Person], gone: set[Any]) -> dict[Any, Person]:
    """Leave people out, and drop any other person's source that names one of them."""
    kept = {name: person for name, person in people.items() if name not in gone}
    shared = {word for name in kept for words in _spellings(name) for word in words}
    traces = set()
    for words in (words for name in gone for words in _spellings(name)):
        traces.add(f" {' '.join(words)} ")
        # A short word or a number is inside too many others, so it counts only by itself.
        parts = {"".join(words), *(set(filter(str.isalpha, words)) - shared)}
        traces |= {part for part in parts if len(part.encode()) > 2 and not part.isdigit()}

    def cleared(addition: Addition) -> Addition:
        source = re.sub(_DATES_AND_SESSIONS, "", addition.source or "")
        text = "".join(f" {' '.join(w)} {''.join(w)}" for w in _spellings(source))
        return replace(addition, source=None) if any(t in text for t in traces) else addition

    return {name: tuple(map(cleared, person)) for name, person in kept.items()}


def _spellings(name: Any) -> list[tuple[str, ...]]:
    """Part a name, as in LiAndKai too, without accents or leading zeros. Mueller is also Muller."""
    text = as_text(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)))
    bare = "".join(c for c in normalize("NFKD", text) if not combining(c))
    forms = bare, re.sub(r"(?<=[aou])e", "", bare)
    words = (re.findall(r"\d+|[^\W\d_]+", form) for form in forms)
    return [tuple(word.lstrip("0") or "0" for word in some) or (text,) for some in words]
