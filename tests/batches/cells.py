"""Tools as a notebook defines them, and a job that calls one."""

import itertools
from pathlib import Path

from jupyter_agent._batches.definition import outline, tools_with
from jupyter_agent._batches.grounds.basis import Grounds
from jupyter_agent._batches.work import BatchWork
from jupyter_agent._reach.sources import as_recorded
from jupyter_agent._runtime.calls.bytecode import bytecode_of
from jupyter_agent.testing import call
from tests.batches.helpers import answering, asked

_cells = itertools.count()


def cell(source):
    """The globals of a new kernel that has run this."""
    path = Path(f"cell{next(_cells)}.py").absolute()
    path.write_text(source)
    exec(compile(source, str(path), "exec"), space := {"__name__": "cells"})
    return space


def ask(tool, called="rate", arguments=(), rows=("call", "plain"), **options):
    """The answer of the row that calls the tool, and the rows that were paid for."""

    def reply(text):
        return call(called, **dict(arguments)) if text.splitlines()[-1][:4] == "call" else text

    agent = answering(reply, tools=[tool], approve="auto")
    output = agent.batch(rows, "{}", **options).run().output
    return output["output"][0], sorted(set(asked(agent)))


def with_older_bases(patch):
    """They have no format, and know a function by its bytecode."""
    for module in ("_reach.reach", "_batches.grounds.basis"):
        patch.setattr(f"jupyter_agent.{module}.steps_of", bytecode_of)
    patch.setattr("jupyter_agent._batches.grounds.basis.FORMAT", "#\tanother")


def as_stored_by_a_release(patch, store_format=3):
    """With the tools' bytecode in the outline. Format 4 added their source, and rows' bases."""
    save = BatchWork.save

    def with_bytecode(agent, *rest):
        return outline(agent, *rest) | {"tools": tools_with(agent, bytecode_of)}

    def older(work):
        if store_format == 4:
            return save(work) | {"tools": tools_with(work.agent, as_recorded)}
        return {key: each for key, each in save(work).items() if key not in ("max_tokens", "caps")}

    patch.setattr("jupyter_agent._batches.work.outline", with_bytecode)
    patch.setattr(BatchWork, "save", older)
    with_older_bases(patch)
    patch.setattr(Grounds, "_add_sources", lambda grounds: None)
    if store_format == 3:
        patch.setattr("jupyter_agent._batches.job.Job.resting_on", lambda job, basis: "")
