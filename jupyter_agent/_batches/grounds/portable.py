"""A basis as a recording has it, which is read on other machines and versions of Python."""

import functools
import sys
from collections.abc import Sequence
from pathlib import Path

from ..._reach.digests import UNSURE
from ..._reach.sources import as_recorded
from ..._runtime.model.digests import SERVER
from ...tools._python.fingerprints import ABSENT, of_variable
from .basis import (
    FORMAT,
    HIDDEN_FILE,
    LISTING,
    MODEL,
    OF_PYTHON,
    PYTHON,
    SOURCE,
    UNSEEN,
    Basis,
    Drift,
    Grounds,
    Verdict,
)

NOT_RECORDED = (SERVER, MODEL, LISTING, HIDDEN_FILE)
"""The starts of the labels of what each reader has their own of."""
_OR = "|"
"""Between the digests of a thing that changed while the job ran."""
_STEPS = "~"
"""Before the key of some code, that of its steps. They need no source, but the same Python."""


class Portable:
    def __init__(self, grounds: Grounds) -> None:
        self._grounds = grounds
        self._python = f"`{Path(sys.executable).name}`"
        self._executable = of_variable("", sys.executable)
        self._written = functools.cache(as_recorded)

    def to_record(self, basis: Basis, drift: Drift) -> Basis:
        """Without what each reader has their own of."""

        def chain_of(key: str, then: str) -> Sequence[str]:
            return next((chain for chain in drift.get(key, ()) if then in chain), [then])

        apart, found = (*NOT_RECORDED, self._python), {}
        for key, each in self._grounds.as_compiled_here(basis).items():
            if not (key == OF_PYTHON or key.partition("\t")[2].startswith(apart)):
                chain = (self._anywhere(key, link) for link in chain_of(key, each))
                found[key] = "" if key.startswith(UNSEEN) else _OR.join(chain)
                found |= {_STEPS + key: self._here(each)} if self._grounds.has_code(key) else {}
        found |= {FORMAT: basis[FORMAT]} if FORMAT in basis else {}
        return dict(sorted(found.items()))

    def from_record(self, recorded: Basis, drift: Drift) -> tuple[Basis, Verdict]:
        """In this process's digests, wherever they stand for the same."""
        model = f"\t{MODEL}"
        basis = {model: self._grounds.now(model)}
        for key in (each for each in recorded if not each.startswith(_STEPS)):
            then, steps = recorded[key], recorded.get(_STEPS + key, "")
            now, source = self._grounds.now(key), self._grounds.now(SOURCE + key)
            is_comparable = steps.startswith(f"{PYTHON} ")
            is_same = steps == self._here(now) or (
                (source != ABSENT or not is_comparable)  # else it is bytecode, which tells less
                and self._anywhere(key, now) in then.split(_OR)
            )
            is_unsure = _OR in then or (bool(steps) and not is_comparable)
            basis[key] = now if is_same else UNSURE * is_unsure + then
            basis |= {SOURCE + key: source} if is_same and source != ABSENT else {}
        return basis, self._grounds.judge(basis, drift, has_crashed=False)

    def _anywhere(self, key: str, digests: str) -> str:
        return self._plain(self._grounds.spelled(key, self._written, digests))

    def _here(self, digests: str) -> str:
        return f"{PYTHON} {self._plain(digests)}"

    def _plain(self, digests: str) -> str:
        """Without the marks of doubt, which may depend on today's date."""
        return digests.replace(self._executable, "python").replace(UNSURE, "")
