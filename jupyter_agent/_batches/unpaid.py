"""The answers that an attempt gets for nothing: a recording's, and those of other jobs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .._core.errors import ConfigError
from .._core.text import counted, one_line
from .._core.usage import Usage
from .._runtime.model.recorder import only_replays
from .answers import PENDING, Answer
from .grounds.basis import FORMAT, Verdict
from .grounds.portable import NOT_RECORDED
from .job import Job
from .recorded import Recorded


@dataclass
class Unpaid:
    answers: dict[str, Answer] = field(default_factory=dict)
    """What takes the place of the job's own."""
    recorded: set[str] = field(default_factory=set)
    """The keys that the folder has."""
    outdated: dict[str, tuple[Answer, Verdict]] = field(default_factory=dict)
    """The folder's answers whose grounds have changed."""
    shared: set[str] = field(default_factory=set)
    """The keys that other jobs gave."""
    settled: set[str] = field(default_factory=set)
    """The keys of failures that this attempt does not ask again."""

    def in_words(self, keys: Sequence[str]) -> str:
        recorded = sum(key in self.answers and key in self.recorded for key in keys)
        shared = sum(key in self.shared for key in keys)
        words = {
            f" The recording gave {counted(recorded, 'row')}.": recorded,
            f" Other jobs gave {counted(shared, 'row')}, which reuse=False would ask anew.": shared,
        }
        return "".join(text for text, count in words.items() if count)


def find_unpaid(
    job: Job,
    keys: Sequence[str],
    folder: Recorded | None,
    varied: Mapping[str, set[str]],
    *,
    reuse: bool,
) -> Unpaid:
    """The folder comes before the store, so that all who have it get the same table.

    It does not where the store has seen a change that the folder cannot, such as of the server.
    """
    own, found, strict = (
        {key: job.answers.get(key, PENDING) for key in keys},
        Unpaid(),
        only_replays(),
    )
    holding, outdated = folder.read(keys, own) if folder else ({}, {})
    found.outdated = {key: (each.taken(own[key]), why) for key, (each, why) in outdated.items()}
    for key, answer in holding.items():
        is_beyond_it = any(label.startswith(NOT_RECORDED) for label in varied.get(key, ()))
        is_checked = (not answer or FORMAT in job.bases.get(answer.basis, {})) and not is_beyond_it
        if key in varied and not (is_checked or strict):
            continue
        found.recorded.add(key)
        if answer and (answer.status == "succeeded" or strict or own[key] is PENDING):
            found.answers[key] = answer.taken(own[key])
            found.settled.add(key)
    left = [key for key in own if key not in found.recorded]
    if not reuse:  # so it gives back what it took
        taken = (key for key in left if own[key].saved_usd is not None)
        found.answers |= {key: PENDING.paid(own[key], Usage())._replace(trials={}) for key in taken}
    elif not (strict and folder):
        for key, answer in job.find_elsewhere([k for k in left if own[k].status != "succeeded"]):
            found.answers[key] = answer.taken(own[key])._replace(basis="")
            found.shared.add(key)
    if strict:
        found.settled.update(own)
    return found


def no_recording(missing: int, total: int, example: str, difference: str) -> ConfigError:
    why = difference or f"they are new or have changed, as has {one_line(example, 80)!r}"
    return ConfigError(
        f"There is no recorded answer for {counted(missing, 'row')} of {total:,}, since {why}.",
        fix="JUPYTER_AGENT_REPLAY=only allows no request. Take the change back, or unset that "
        "and run it again to record it.",
    )
