"""Which of the answers that a notebook has paid for still answer a table's rows."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from .._core.commands import Question
from .._core.errors import ConfigError, RunCancelled
from .._core.text import counted, dollars, listed
from .._reach.digests import UNSURE
from .._runtime.run.execution import Execution
from .answers import PENDING, Answer
from .grounds.basis import FORMAT, Grounds, Verdict
from .job import Job, question_of, variant
from .kin import Attempt
from .rows import Rows

_MOST_NAMED = 5
_OTHER_TOOLS = {"\tthe tools or the version of Python": UNSURE}


@dataclass
class Carried:
    renew: Callable[[str], str]
    """From the id of a basis to that of the same things as they are now."""
    keys: list[str] = field(default_factory=list)
    """Each row's. An outdated answer keeps its key, so taking a change back costs nothing."""
    answers: dict[str, Answer] = field(default_factory=dict)
    """Those that hold, and were stored under another key or job."""
    outdated: dict[str, tuple[Answer, Verdict]] = field(default_factory=dict)
    """Of the rows that have none that holds, the nearest."""
    unfinished: dict[str, str] = field(default_factory=dict)
    """For those of them that are this job's own and not finished, the key that they are under."""
    varied: dict[str, set[str]] = field(default_factory=dict)
    """What has changed, for the rows with any answer that does not hold."""

    def vary(self, key: str, verdict: Verdict) -> None:
        if not verdict.holds:
            self.varied.setdefault(key, set()).update(*verdict)

    def unsure(self, keys: Sequence[str]) -> list[str]:
        return [key for key in keys if not self.outdated[key][1].changed]

    def changes(self, keys: Sequence[str]) -> str:
        """As in "a change in `RATE`". Rows that rest only on what is unseen may have had none."""
        verdicts = [self.outdated[key][1] for key in keys]
        seen = _listed(name for each in verdicts for name in each.changed or each.unsure)
        unseen = _listed(name for v in verdicts if not (v.changed or v.unsure) for name in v.unseen)
        words = [
            f"a change in {seen}" * bool(seen),
            f"a possible change in {unseen}" * bool(unseen),
        ]
        return ", and ".join(filter(None, words))

    def keep(self, keys: Sequence[str]) -> dict[str, Answer]:
        """Their outdated answers, as if they had been given on today's grounds.

        An unfinished one leaves its old key, since going on from it twice would repeat its calls.
        """
        emptied = {self.unfinished[key]: PENDING for key in keys if key in self.unfinished}
        kept = {key: self.outdated.pop(key)[0] for key in keys}
        renewed = {basis: self.renew(basis) for basis in {each.basis for each in kept.values()}}
        return emptied | {key: a._replace(basis=renewed[a.basis]) for key, a in kept.items()}


def _listed(names: Iterable[str]) -> str:
    each = sorted(set(names))
    return " and ".join(each) if len(each) == 2 else listed(each, _MOST_NAMED)


async def wants_to_keep(run: Execution, carried: Carried, keys: Sequence[str]) -> bool:
    rows, verdicts = counted(len(keys), "row"), [carried.outdated[key][1] for key in keys]
    if any(each.unsure for each in verdicts):
        problem = f"A{carried.changes(keys)[1:]} may have outdated the stored answers to {rows}."
    else:
        unseen = _listed(name for each in verdicts for name in each.unseen)
        problem = f"The stored answers to {rows} rest on {unseen}, which may have changed since."
    if not run.inherited.can_ask:
        raise ConfigError(
            f"{problem} Nothing was asked or served for those.",
            fix='Give batch(..., on_change="keep") to keep them, or "redo" to pay for new ones.',
        )
    usd = sum(carried.outdated[key][0].price for key in keys)
    cost = f", which cost {dollars(usd)} last time" * bool(usd)
    message = f"{problem} Keep them, or ask the model again{cost}?"
    if any(each.unseen for each in verdicts):
        message += ' Each new run asks this, unless the job has on_change="keep" or "redo".'
    choices = ("Keep the answers", f"Ask again for {rows}")
    question = Question(call_id="", tool="", kind="choice", message=message, choices=choices)
    if (choice := question.chosen(await run.ask(question))) is None:
        raise RunCancelled("Stopped, since the stored answers were neither kept nor redone.")
    return choice == 0


def carry_over(
    job: Job,
    kin: Sequence[Attempt],
    rows: Rows,
    salt: str,
    grounds: Grounds,
    *,
    has_crashed: bool,
) -> Carried:
    carried = Carried(lambda basis: job.resting_on(grounds.renewed(job.bases[basis])))
    verdicts: dict[str, Verdict] = {}

    def judge(answer: Answer) -> Verdict:
        if answer.basis not in verdicts:
            basis = job.bases.get(answer.basis, {})
            verdicts[answer.basis] = grounds.judge(basis, job.drift, has_crashed=has_crashed)
        return verdicts[answer.basis]

    def rank(answer: Answer) -> tuple[bool, bool, bool]:
        return not judge(answer).holds, bool(judge(answer).changed), answer.status != "succeeded"

    @functools.cache
    def doubted(basis: str) -> str:
        return job.resting_on({**job.bases.get(basis, grounds.whole), **_OTHER_TOOLS})

    def is_known(answer: Answer) -> bool:
        basis = job.bases.get(answer.basis, _OTHER_TOOLS)
        is_doubted = _OTHER_TOOLS.items() <= basis.items()
        return not is_doubted and (FORMAT in basis or judge(answer).holds)

    questions = rows.keys(salt)
    chosen: dict[str, str] = {}
    left: dict[str, list[Answer]] = {}
    for question in dict.fromkeys(questions):
        own = dict(_variants(job.answers, question))
        made = sorted((k for k in reversed(own) if own[k].has_work), key=lambda k: rank(own[k]))
        free = (key for key in own if key not in made)
        holds = made and judge(own[made[0]]).holds
        key = chosen[question] = made[0] if holds else next(free, variant(question, len(own)))
        for each in made:
            carried.vary(key, judge(own[each]))
        if own.get(key, PENDING).status != "succeeded":
            left[question] = [own[each] for each in made]
    for question, answer, is_own in _of_kin(job, kin, rows, salt, doubted) if left else ():
        # An unfinished one counts only if no later attempt can have gone on from it.
        if question in left and (answer.status == "succeeded" or not left[question]):
            before = job.answers.get(chosen[question], PENDING)
            left[question].append(answer if is_own else answer.taken(before))
    for question, found in left.items():
        # One whose grounds were not known was given some when it was first carried over.
        found = [each for each in found if is_known(each)] or found
        if best := min(found, key=rank, default=None):
            key = chosen[question]
            if not judge(best).holds:
                carried.outdated[key] = (best, judge(best))
                carried.vary(key, judge(best))
                for old, answer in _variants(job.answers, question):
                    if answer is best and best.status != "succeeded":
                        carried.unfinished[key] = old
            elif best is not job.answers.get(key):
                carried.answers[key] = best
    carried.keys = [chosen[question] for question in questions]
    return carried


def _variants(answers: Mapping[str, Answer], question: str) -> Iterator[tuple[str, Answer]]:
    number = 0
    while (key := variant(question, number)) in answers:
        yield key, answers[key]
        number += 1


def _of_kin(
    job: Job, kin: Sequence[Attempt], rows: Rows, salt: str, doubted: Callable[[str], str]
) -> Iterator[tuple[str, Answer, bool]]:
    """Each answer under its question's key in this attempt, and whether it is this job's.

    `doubted` gives the basis of those that other tools may have given.
    """
    sure = {each.salt for each in kin if not each.may_have_other_tools}
    renamed: dict[str, dict[str, str]] = {}
    for first_id, theirs in dict.fromkeys((each.first_id, each.salt) for each in kin):
        is_own = first_id == job.first_id
        if is_own and theirs == salt:
            continue
        if theirs not in renamed:
            renamed[theirs] = dict(zip(rows.keys(theirs), rows.keys(salt), strict=True))
        for key, answer in job.answers_of(first_id, list(renamed[theirs])).items():
            question = renamed[theirs].get(question_of(key))
            if question and answer.has_work and (is_own or answer.saved_usd is None):
                basis = answer.basis if theirs in sure else doubted(answer.basis)
                yield question, answer._replace(basis=basis), is_own
