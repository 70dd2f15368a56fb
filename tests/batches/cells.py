"""Tools as a notebook defines them, and a job that calls one."""

import itertools
from pathlib import Path

from jupyter_agent._batches.work import BatchWork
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


def as_stored_by_a_release(patch):
    save, new = BatchWork.save, ("max_tokens", "caps", "tools", "python")
    patch.setattr(BatchWork, "save", lambda w: {k: v for k, v in save(w).items() if k not in new})
    patch.setattr("jupyter_agent._batches.job.Job.resting_on", lambda job, basis: "")
