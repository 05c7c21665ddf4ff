"""Trials in an EyeLink file, and what its messages say about each."""

import re
from dataclasses import dataclass, field

import pandas as pd

from ...._text import counted, listing
from ..._runs import carried_forward
from ..._samples import ORDER_NOTE, UNNAMED
from ..._source import Source

# Experiment Builder puts a time offset before the text.
_MESSAGE = re.compile(r"MSG\s+\S+\s+(?:-?\d+\s+(?=\S))?(.*)")
_TRIAL_ID = re.compile(r"TRIALID\b\s*(.*)")
_VARIABLE = re.compile(r"(?:!V\s+)?TRIAL_VAR\s+(\S+)\s*(.*)")
_VARIABLE_LIST = re.compile(r"(?:!V\s+)?TRIAL_VAR_(LABELS|DATA)\s+(.*)")
_USUAL_VARIABLES = {
    "observer": ("observer", "participant", "subject"),
    "session": ("session",),
    "stimulus": ("stimulus",),
}


@dataclass
class _Trial:
    start: int
    name: str
    end: int | None = None
    variables: dict[str, str] = field(default_factory=dict)
    stimuli: dict[int, str] = field(default_factory=dict)


def trial_columns(
    lines: list[tuple[int, str]], n_samples: int, source: Source
) -> dict[str, pd.Categorical]:
    """Give each sample its stimulus and whatever else the trial's variables name."""
    options = source.options
    trials = _trials(lines, source)
    known = dict.fromkeys(name for trial in trials for name in trial.variables)
    wanted = {
        role: name for role, names in _USUAL_VARIABLES.items() for name in names if name in known
    }
    wanted |= {role: name.lower() for role, name in options.columns.items()}
    changes: dict[str, dict[int, str | None]] = {}
    for role, name in wanted.items():
        if name not in known or role in ("x", "y", "time", "label"):
            raise ValueError(
                f"It has no TRIAL_VAR {name!r} for {role}. Its variables are "
                f"{listing(known, 20) or 'none'}."
            )
        changes[role] = {trial.start: trial.variables.get(name) for trial in trials}
    if options.stimulus_message:
        changes["stimulus"] = _named_by_messages(trials, options.stimulus_message)
    names: dict[int, str | None] = {trial.start: trial.name for trial in trials}
    if "stimulus" in changes:
        changes.setdefault("trial", names)
        unnamed = [row for row, name in changes["stimulus"].items() if not name and row < n_samples]
        if unnamed:
            source.notes.append(
                f"No stimulus is named in {counted(len(unnamed), 'trial')}; it is {UNNAMED!r}."
            )
    elif trials:
        changes["stimulus"] = names
        if len(trials) > 1 and all(re.fullmatch(r"(?i)(trial)?\W*_?\d+", t.name) for t in trials):
            source.notes.append(ORDER_NOTE)
    for trial, stop in zip(trials, [*(t.start for t in trials[1:]), n_samples], strict=False):
        # TRIAL_RESULT closes a trial, though not the sitting.
        if trial.end is not None and trial.start < trial.end < stop:
            for role in changes.keys() - {"observer", "session"}:
                changes[role].setdefault(trial.end, None)
    return {role: carried_forward(values, n_samples) for role, values in changes.items()}


def _named_by_messages(trials: list[_Trial], expression: str) -> dict[int, str | None]:
    """Let a trial's first such message name all of it, since many are sent after the onset."""
    if not any(trial.stimuli for trial in trials):
        raise ValueError(f"No message matches stimulus_message {expression!r}.")
    changes: dict[int, str | None] = {}
    for trial in trials:
        (_, first), *later = list(trial.stimuli.items()) or [(0, "")]
        changes |= {trial.start: first or None, **dict(later)}
    return changes


def _trials(lines: list[tuple[int, str]], source: Source) -> list[_Trial]:
    """Begin a trial at each TRIALID, or, in a file that has none, at each START."""
    messages = [(row, _MESSAGE.fullmatch(line), line) for row, line in lines]
    has_ids = any(match and _TRIAL_ID.match(match[1]) for _, match, _ in messages)
    trials: list[_Trial] = []
    before = _Trial(0, "1")
    block_start, announced = 0, False
    labels: list[str] = []
    for row, match, line in messages:
        text = match[1] if match else ""
        if line.startswith("START"):
            block_start = row
            if not has_ids:
                trials.append(_Trial(row, str(len(trials) + 1)))
        elif re.match(r"END\s", line):
            block_start, announced = row, False
        elif trial_id := _TRIAL_ID.match(text):
            # A TRIALID sent just after START also owns the samples since then.
            name = trial_id[1] or str(len(trials) + 1)
            trials.append(_Trial(row if announced else block_start, name))
            announced = True
        trial = trials[-1] if trials else before
        if has_ids and trial.end is None and re.match(r"TRIAL_RESULT\b", text):
            trial.end = row
        if variable := _VARIABLE.match(text):
            trial.variables[variable[1].lower()] = variable[2]
        elif listed := _VARIABLE_LIST.match(text):  # The older form: names once, then values.
            if listed[1] == "LABELS":
                labels = listed[2].lower().split()
            else:
                trial.variables.update(zip(labels, listed[2].split(), strict=False))
        if match and (stimulus := source.options.stimulus_in(text)):
            trial.stimuli[row] = stimulus
    for trial in trials:
        trial.variables = before.variables | trial.variables
    if not has_ids and before.stimuli and len(trials) > 1:
        # The messages precede their blocks, so each was filed one trial early.
        stimuli = [before.stimuli, *(trial.stimuli for trial in trials)]
        for trial, announced_before in zip(trials, stimuli, strict=False):
            trial.stimuli = announced_before
    elif trials and not trials[0].stimuli:
        trials[0].stimuli = before.stimuli
    return trials or ([before] if before.stimuli or before.variables else [])
