"""A workflow: a checked definition with its agents, and the verbs that run it.

`_workflows` is imported on first use, since its libraries take a while to load.
"""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Never, Self

from .._core.errors import ConfigError
from .._core.quota import Quota
from .._core.text import counted
from .._runs.history import find_run
from .._runs.host import current_host
from .._runs.run import Run
from .._runs.verbs import read_start, run_awaiting, run_background, run_blocking
from .._runtime.cluster import check_executor

if TYPE_CHECKING:
    import pandas as pd

    from .._workflows.editor.editor import Editor
    from .._workflows.flow import Flow
    from .._workflows.watching.watcher import Watcher
    from .._workflows.work import WorkflowWork

Folder = str | os.PathLike[str]


class Workflow:
    """Nodes that each give work to an agent. `Workflow.load` makes one."""

    def __init__(self, flow: "Flow") -> None:
        from .._workflows.latest import Latest

        self._latest = Latest(flow)
        self._editor: Editor | None = None

    @classmethod
    def load(
        cls,
        source: Folder | Mapping[str, Any] | list[Never],
        *,
        agents: Mapping[str, Any] | None = None,
        approve: Literal["ask", "auto"] | None = None,
        executor: Any = None,
        create: bool = False,
        on_change: Literal["keep", "redo"] | None = None,
    ) -> Self:
        """Read and check a workflow. Nothing that it declares is imported or started yet.

        Args:
            source: The path of a JSON or YAML file, or the same content as a dict.
            agents: By name, functions, `Agent`s and `command`s. They replace those of the file.
            approve: "auto" runs nodes and tools that need approval without asking.
            executor: A `dask.distributed.Client`, on whose workers the nodes run.
            create: If there is no such file, begin with no nodes. The editor's Save makes the file.
            on_change: Whether a retry keeps or redoes a finished node that has changed. By default
                it asks, and fails if there is nobody to ask.
        """
        from .._workflows.flow import load_flow

        workflow = cls(load_flow(source, agents, approve, executor, create, on_change))
        workflow._latest.follow(workflow, source, agents)
        return workflow

    @property
    def name(self) -> str:
        """The name under which its runs are stored and counted."""
        return self._flow.definition.name

    def run(
        self,
        trigger: Any = None,
        *,
        resume: Run | str | None = None,
        quota: Quota | None = None,
        executor: Any = None,
    ) -> Run:
        """Run to the end, with live cards in a notebook. Raises unless the run succeeds.

        Args:
            trigger: A dict of the values that `{{trigger.name}}` refers to.
            resume: In place of a trigger, a run that has ended, or its id. It goes on with
                the file, the functions and the agents as they are now.
            quota: Overrides the file's, field by field. On a resume it is the new total.
            executor: Overrides the workflow's.
        """
        return run_blocking(self._work(trigger, resume, executor), read_start(resume, quota))

    async def arun(
        self,
        trigger: Any = None,
        *,
        resume: Run | str | None = None,
        quota: Quota | None = None,
        executor: Any = None,
    ) -> Run:
        """As `run`, for `await`. Cancelling the task stops the run."""
        return await run_awaiting(self._work(trigger, resume, executor), read_start(resume, quota))

    def start(
        self,
        trigger: Any = None,
        *,
        resume: Run | str | None = None,
        quota: Quota | None = None,
        executor: Any = None,
    ) -> Run:
        """As `run`, but return at once and leave the run going in the background."""
        return run_background(self._work(trigger, resume, executor), read_start(resume, quota))

    def inspect(self, run: Run | str) -> "pd.DataFrame":
        """A row for each node of a run, by id: its status, attempts, input, output and time.

        `attrs["definition"]` is the workflow as it was when it ran.
        """
        from .._workflows.nodes import node_table

        return node_table(find_run(run))

    def watch(
        self,
        folder: Folder,
        pattern: str | Sequence[str] = "*",
        *,
        depth: int = 2,
        settle: float = 1.0,
        existing: bool = False,
        quota: Quota | None = None,
        batch: int | None = None,
        duration: float | None = None,
        failed: Folder | None = None,
        polling: bool = False,
        skip_duplicates: bool = False,
    ) -> "Watcher":
        """Run in the background for each file that arrives in a folder, or changes there.

        It replaces this workflow's earlier watcher of that folder, and takes over its queue.

        Args:
            folder: Made if it is missing.
            pattern: Such as "*.jpg", or a list of those. Case does not matter.
            depth: How many levels of subfolders to watch.
            settle: For how many seconds a file must stay unchanged.
            existing: Also take the files that were there before the first watch.
            quota: Limits on all the runs together, across restarts. By default $1, and 4 at once.
            batch: Give each run up to this many files, as `trigger.files`.
            duration: After this many seconds, take no more files, and finish the queue.
            failed: A folder to move each file that failed to, with the reason beside it.
            polling: Look at the folder again and again, for a network drive.
            skip_duplicates: Skip a file whose content has already been processed, under any name.
        """
        from .._workflows.watching.watcher import watch

        options = {"pattern": pattern, "depth": depth, "settle": settle, "existing": existing}
        more = {"batch": batch, "duration": duration, "failed": failed, "polling": polling}
        return watch(
            self._flow, quota, folder=folder, **options, **more, skip_duplicates=skip_duplicates
        )

    def edit(self) -> None:
        """Show an editor in the notebook. Its Save writes the file, and updates this workflow.

        Unsaved edits are kept, also when the cell is run again or the kernel restarts.
        """
        from .._workflows.editor.editor import Editor

        self._editor = self._editor or Editor(self._latest)
        self._editor.open()
        current_host().show_editor(self._editor)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        from .._cards.run.graph import draw_workflow, workflow_text
        from .._cards.widget.static import picture_bundle

        return picture_bundle(workflow_text(self._flow.graph), draw_workflow(self._flow.graph))

    def __repr__(self) -> str:
        count = len(self._flow.definition.nodes)
        return f"<Workflow {self.name!r}, {counted(count, 'node')}>"

    @property
    def _flow(self) -> "Flow":
        return self._latest.flow

    def _work(self, trigger: Any, resume: Run | str | None, executor: Any) -> "WorkflowWork":
        from .._workflows.binding import bound
        from .._workflows.work import WorkflowWork

        if trigger is not None and resume is not None:
            raise ConfigError("A resumed run has its own trigger. Give a trigger or resume=.")
        check_executor(executor)
        flow = bound(self._flow if resume is None else self._latest.renew())
        flow = flow if executor is None else flow.on(executor)
        if resume is None:
            flow.check_trigger(trigger := {} if trigger is None else trigger)
        return WorkflowWork(flow, trigger)
