"""The public classes: signatures, docstrings and wiring."""

from typing import Any

from .._agents.work import StoredAgentWork
from .._runs.work import KINDS, Work


def _stored_workflow(stored: Any, store: Any) -> Work:
    from .._workflows.work import StoredWorkflowWork

    return StoredWorkflowWork(stored, store)


def _stored_batch(stored: Any, store: Any) -> Work:
    from .._batches.stored import StoredBatchWork

    return StoredBatchWork(stored, store)


KINDS.update(agent=StoredAgentWork, batch=_stored_batch, workflow=_stored_workflow)
