"""An agent: immutable configuration, and the verbs that run it."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from .._agents.conversation import Conversation, open_conversation
from .._agents.spec import AgentSpec
from .._agents.sub_agents import sub_agent
from .._agents.work import AgentWork, read_ask
from .._core.errors import ConfigError
from .._core.quota import Quota
from .._core.tool import Tool
from .._runs.export import read_history
from .._runs.run import Run
from .._runs.verbs import read_start, run_awaiting, run_background, run_blocking
from .._values.secrets import check_name
from .batch import Batch
from .chat import Chat


@dataclass(frozen=True, eq=False, repr=False)
class Agent(AgentSpec):
    """A model with instructions, tools and a quota. It holds no conversation.

    Args:
        model: Such as "local" or "openai-chat:NAME", or a model object of your own.
            By default the one that `%agent setup` or the configuration chose, or else "local".
        name: Shown on cards, and the tool's name where this is a sub-agent.
        instructions: The system prompt.
        tools: Functions, built-in tools, and other agents as sub-agents.
        quota: Limits on each run.
        output: A type, for a validated answer in `run.output`.
        approve: "auto" runs tools that need approval without asking. By default a top-level run
            asks and a sub-agent does as its parent does; "ask" always asks.
        base_url: Where the model's server is.
        api_key: The key, if not the one in the provider's usual environment variable. Or a
            function, sync or async, that is called for a token before each request.
        price: For a model that the price table lacks.
        settings: For the provider, such as `max_tokens` and `temperature`.
        middleware: Objects whose hooks see each run, request and tool call.
        replay: After a restart, serve stored replies to the same question. By default that is
            on for `%%agent` only, and a sub-agent does as its parent does.
        memory: The name of a long-term memory, with tools to remember, recall and forget.
    """

    def run(
        self,
        prompt: Any = None,
        *,
        resume: Run | str | None = None,
        quota: Quota | None = None,
        history: Any = None,
    ) -> Run:
        """Run to the end, with live cards in a notebook. Raises unless the run succeeds.

        Args:
            prompt: Text, or a list of text, images, paths of documents and DataFrames.
            resume: In place of a prompt, a run that has ended, or its id.
            quota: Overrides the agent's, field by field. On a resume it is the new total.
            history: Earlier items to go on from, or the JSON of `run.to_json()`.
        """
        return run_blocking(self._work(prompt, resume, history), read_start(resume, quota))

    async def arun(
        self,
        prompt: Any = None,
        *,
        resume: Run | str | None = None,
        quota: Quota | None = None,
        history: Any = None,
    ) -> Run:
        """As `run`, for `await`. Cancelling the task stops the run."""
        return await run_awaiting(self._work(prompt, resume, history), read_start(resume, quota))

    def start(
        self,
        prompt: Any = None,
        *,
        resume: Run | str | None = None,
        quota: Quota | None = None,
        history: Any = None,
    ) -> Run:
        """As `run`, but return at once and leave the run going in the background."""
        return run_background(self._work(prompt, resume, history), read_start(resume, quota))

    def chat(self, name: str | None = None) -> Chat:
        """A conversation. The same name gives the same conversation, also after a restart."""
        check_name(name, "chat")
        if name is None:
            return Chat(self, Conversation(None))
        return Chat(self, open_conversation(name, self))

    def batch(
        self,
        data: Any,
        prompt: str,
        *,
        output: Any = None,
        quota: Quota | None = None,
        name: str | None = None,
        executor: Any = None,
        reuse: bool = True,
        on_change: Literal["keep", "redo"] | None = None,
        pack: int = 1,
        corrections: bool | None = None,
    ) -> Batch:
        """A job that asks about each row. Nothing is sent until you pilot or run it.

        Args:
            data: A table or a series of pandas, polars or Arrow, a DuckDB relation, or a list.
            prompt: Text in which `{column}` stands for the row's cell.
            output: A type for each answer, in place of the agent's. Its fields become columns.
            quota: Limits on the whole job, over all its attempts. The agent's apply to each row.
            name: The name by which it is found again. Without one, it is known by its definition.
            executor: A `dask.distributed.Client`, whose workers make the requests and calls.
            reuse: Use the answers that other jobs got to the same questions, at no cost.
            on_change: Whether to keep or redo stored answers that may be outdated, as by a change
                in what the tools read. By default they are redone, and in doubt you are asked.
            pack: The most rows in one request, which then share the cost of the instructions.
            corrections: True also uses corrections made under another prompt, without asking.
                False uses none, and gives the model's own answers.
        """
        agent = self if output is None else self._with(output=output)
        options = (reuse, on_change, pack, corrections)
        return Batch(agent, data, prompt, quota, name, executor, *options)

    def _as_tool(self) -> Tool:
        return sub_agent(self)

    def _work(self, prompt: Any, resume: Run | str | None, history: Any) -> AgentWork:
        ask = read_ask(prompt, resume)
        if history is None:
            return AgentWork(self, ask)
        if resume is not None:
            raise ConfigError("A resumed run has its own history. Leave history= out.")
        return AgentWork(self, replace(ask, history=read_history(history)))
