"""`resume`."""

import contextlib
import os
import shlex
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .._api.agent import Agent
from .._api.workflow import Workflow
from .._core.errors import ConfigError
from .._core.states import State
from .._core.text import one_line
from .._runs.history import latest_attempt, load_run, read_stored
from .._runs.open_store import require_store
from .._runs.run import Run
from .._runs.work import work_of
from .._values.copies import holds_mark
from .._workflows.flow import Flow
from .._workflows.format import files
from .._workflows.work import Nodes
from .arguments import UsageError, quota_of
from .first_model import FirstModel
from .flows import approval, load
from .talking import make_agent
from .terminal import Terminal


def resume(terminal: Terminal, options: Namespace) -> int:
    quota, store = quota_of(options), require_store("Resuming")
    run = latest_attempt(load_run(options.id))
    created = run._record.created
    if created.parent_id:
        raise ConfigError(f"Run {run.id} is part of run {created.parent_id}. Resume that.")
    if not run.state.final:
        raise ConfigError(f"Run {run.id} is still {run.state} in another process. Stop it there.")
    if created.kind == "batch":
        raise ConfigError(
            f"Run {run.id} is a batch, whose data and agent are not stored. Run its cell or "
            "script again: no finished row is repeated."
        )
    if options.file and created.kind != "workflow":
        raise UsageError(f"Run {run.id} is not a workflow's. Leave --file out.")
    if run.state is State.SUCCEEDED:
        terminal.screen.say("It has already succeeded, so nothing runs again.")
        return terminal.attend(lambda: run)
    stored = read_stored(store, run.id)
    start = FirstModel(**stored.setup["cli"]) if stored and "cli" in stored.setup else None
    _choose_model(terminal, options, start)
    worker: Agent | Workflow
    if created.kind == "workflow":
        worker = _workflow(terminal, options, run, is_ours=start is not None)
    elif start is not None:
        worker = make_agent(options)
    else:
        raise ConfigError(
            f"Run {run.id} began in a notebook or a script, and its agent's tools and variables "
            f'lived there. Resume it there, with agent.run(resume="{run.id}").'
        )
    if start is not None and stored:
        _return_to(terminal, Path(stored.scope))
    return terminal.attend(lambda: worker.run(resume=run, quota=quota))


def _choose_model(terminal: Terminal, options: Namespace, start: FirstModel | None) -> None:
    settings = terminal.settings()
    start = start or FirstModel(settings.model, options.model or "")
    if options.base_url and options.model:
        start = replace(start, chosen=options.model)
    model, base_url = start.go_back(settings, options.base_url)
    if base_url and base_url not in (settings.base_url, options.base_url):
        terminal.screen.say(f"Going on at {base_url}, where it began. --base-url changes that.")
    terminal.as_begun = model, base_url
    terminal.chosen_model = options.model or start.chosen


def _return_to(terminal: Terminal, folder: Path) -> None:
    """The paths in its prompt or trigger start from there."""
    if folder == Path.cwd():
        return
    try:
        os.chdir(folder)
    except OSError as error:
        terminal.screen.say(f"Going on here, as {folder} cannot be opened: {error.strerror}.")
    else:
        terminal.screen.say(f"Going on in {folder}, where it began.")


def _workflow(terminal: Terminal, options: Namespace, run: Run, *, is_ours: bool) -> Workflow:
    if options.file:
        return load(options)
    work, say = work_of(run, Nodes), terminal.screen.say
    document = work.definition.document
    used = dict.fromkeys(node.agent for node in work.definition.nodes.values())
    if missing := [name for name in used if name not in document.get("agents", {})]:
        raise ConfigError(
            f"Run {run.id} needs {one_line(', '.join(f'`{name}`' for name in missing))}, which "
            f'lived in a notebook or a script. Resume it there, with flow.run(resume="{run.id}"), '
            "or give --file with a workflow that declares its agents."
        )
    if holds_mark(document):
        raise ConfigError(
            f"The workflow of run {run.id} held a secret, which is not stored. Give it with --file."
        )
    flow = Flow.of(document, {}, work.path, work.folder, approval(options))
    flow.refuse(flow.definition.problems)
    with contextlib.suppress(ConfigError):  # the file need not be there any more
        if work.path and files.plain_copy(files.read(work.path), []) != document:
            say(f"{work.path} has changed, but the old version runs. Give --file for the new one.")
    # `agents=` may have replaced what the file declares, which then nobody has chosen to run.
    if not (is_ours or options.auto):
        listed = "\n".join(f"  {line}" for line in _programs(flow))
        about = f"Run {run.id} began elsewhere. From {work.folder}, it would use\n{listed}"
        if not terminal.asker.can_ask:
            raise ConfigError(f"{about}\nTo agree, resume it in a terminal, or give --auto.")
        say(about)
        if not terminal.asker.confirm("Go on? Type y or n: "):
            raise ConfigError("Nothing was run.")
    return Workflow(replace(flow, on_change=options.on_change))


def _programs(flow: Flow) -> Iterator[str]:
    for name, declared in flow.definition.agents.items():
        parts = [
            f"{key} {shlex.join(value) if isinstance(value, list) else value}"
            for key in ("function", "command", "env", "model", "baseUrl", "tools", "output")
            if (value := declared.get(key))
        ]
        yield f"{name}: {'; '.join(parts) or 'the default model'}"
