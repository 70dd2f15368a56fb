"""A basis as a recording has it, which is read on other machines and versions of Python."""

import functools
import sys
from collections.abc import Sequence
from pathlib import Path

from ..._runtime.calls.bytecode import bytecode_of
from ..._runtime.model.digests import SERVER
from ...tools._python.fingerprints import ABSENT, of_variable
from ..definition import digest
from ..sources import as_recorded
from .basis import (
    HIDDEN_FILE,
    LISTING,
    MODEL,
    OF_PYTHON,
    SOURCE,
    STEPS,
    UNSEEN,
    Basis,
    Drift,
    Grounds,
    Verdict,
)
from .on_disk import UNSURE

NOT_RECORDED = (SERVER, MODEL, LISTING, HIDDEN_FILE)
"""The starts of the labels of what each reader has their own of."""
_OR = "|"
"""Between the digests of a thing that changed while the job ran."""


class Portable:
    def __init__(self, grounds: Grounds) -> None:
        self._grounds = grounds
        self._python = f"`{Path(sys.executable).name}`"

    def to_record(self, basis: Basis, drift: Drift) -> Basis:
        """Without what each reader has their own of."""

        def chain_of(key: str, then: str) -> Sequence[str]:
            return next((chain for chain in drift.get(key, ()) if then in chain), [then])

        apart = (*NOT_RECORDED, self._python)
        here = self._grounds.as_compiled_here(basis)
        # Code without source is recorded by its bytecode, which does not tell all.
        steps = {STEPS + k for k in here if self._grounds.now(SOURCE + k) == ABSENT} & basis.keys()
        return {
            key: "" if key.startswith(UNSEEN) else self._anywhere(_OR.join(chain_of(key, each)))
            for key, each in sorted({**here, **{key: basis[key] for key in steps}}.items())
            if not (key == OF_PYTHON or key.partition("\t")[2].startswith(apart))
        }

    def from_record(self, recorded: Basis, drift: Drift) -> tuple[Basis, Verdict]:
        """In this process's digests, wherever they stand for the same."""
        model = f"\t{MODEL}"
        basis = {model: self._grounds.now(model)}
        for key, then in recorded.items():
            now = self._grounds.now(key)
            is_same = self._anywhere(now) in then.split(_OR)
            basis[key] = now if is_same else UNSURE * (_OR in then) + then
            if (
                source := self._grounds.now(SOURCE + key)
            ) != ABSENT and STEPS + key not in recorded:
                basis[SOURCE + key] = source if is_same else then
        return basis, self._grounds.judge(basis, drift, has_crashed=False)

    def _anywhere(self, digests: str) -> str:
        for here, anywhere in self._names.items():
            digests = digests.replace(here, anywhere)
        return digests.replace(UNSURE, "")  # which may depend on today's date

    @functools.cached_property
    def _names(self) -> dict[str, str]:
        code = {digest(bytecode_of(f)): digest(as_recorded(f)) for f in self._grounds.functions}
        return code | {of_variable("", sys.executable): "python"}
