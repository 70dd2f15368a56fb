"""The work, as a user of the public API would write it: begin, or go on from what is stored."""

import asyncio
import contextlib
import threading
import warnings

from jupyter_agent import (
    Agent,
    AgentError,
    Budget,
    Price,
    Quota,
    Workflow,
    history,
    load_run,
    runs,
    tool,
)

from . import link
from .plan import HELPER, INPUT_PRICE, MAX_TOKENS, OUTPUT_PRICE


def _effect(key, given):
    if not link.ask("before", key=key):
        raise RuntimeError("Not yet.")
    return link.ask("effect", key=key, given=given)


async def _effect_async(key, given):
    if not await link.ask_async("before", key=key):
        raise RuntimeError("Not yet.")
    receipt = await link.ask_async("effect", key=key, given=given)
    link.tell("held", text=receipt)  # with no await left, nothing can keep it from returning
    return receipt


def pay(key: str, given: str = "") -> str:
    return _effect(key, given)


@tool(parallel=True)
def pay_beside(key: str, given: str = "") -> str:
    return _effect(key, given)


async def pay_async(key: str, given: str = "") -> str:
    return await _effect_async(key, given)


@tool(idempotent=True)
def look(key: str, given: str = "") -> str:
    return _effect(key, given)


@tool(idempotent=True)
async def look_async(key: str, given: str = "") -> str:
    return await _effect_async(key, given)


TOOLS = {each.__name__: each for each in (pay, pay_beside, pay_async, look, look_async)}


def budget_of(plan):
    return Budget("shared", plan.cap, per=None) if plan.budget else None


class _Workload:
    """`attempt` calls one verb, and returns whether the work is at its end."""

    def __init__(self, plan, work, url, process):
        self.plan, self.work = plan, work
        self._model = {
            "base_url": url,
            "api_key": f"key-of-process-{process}",
            "price": Price(INPUT_PRICE, OUTPUT_PRICE),
            "settings": {"max_tokens": MAX_TOKENS, "timeout": plan.timeout},
            "quota": Quota(usd=None, steps=None),
        }
        cap = {"usd": None, "budget": budget_of(plan)} if plan.budget else {"usd": plan.cap}
        self.quota = Quota(concurrency=work.concurrency, **cap)
        self.helper = self.agent(HELPER, TOOLS.values())

    def agent(self, name, tools):
        return Agent("openai-chat:m", name=name, tools=list(tools), **self._model)

    def call(self, runner, *arguments, **options):
        if self.work.verb == "arun":
            return asyncio.run(runner.arun(*arguments, **options))
        if self.work.verb == "start":
            return runner.start(*arguments, **options).wait()
        return runner.run(*arguments, **options)

    def stored(self):
        table = history()
        return table[table.agent == self.work.name]

    def latest(self):
        if runs():
            return runs()[-1]
        return next(map(load_run, reversed(list(self.stored().id))), None)

    def cancel(self):
        return self.stop()

    def stop(self):
        """Returns whether anything was going."""
        going = [run for run in runs() if not run.state.final]
        for run in going:
            run.cancel()
        return bool(going)

    def settle(self):
        """An interrupt that came between `start` and `wait` has left its run going."""
        _Workload.stop(self)
        for run in runs():
            with contextlib.suppress(AgentError, KeyboardInterrupt):
                run.wait()

    def standing(self):
        """What the product says that it has finished, by unit, what failed, and its spend."""
        run = self.latest()
        return {"output": self.output(run), "usd": run.usage.usd} if run else {}

    def stored_output(self):
        return self.standing().get("output", {})


class _Agent(_Workload):
    def attempt(self):
        agent, run = self.agent(self.work.name, [*TOOLS.values(), self.helper]), self.latest()
        if run and run.items:
            self.call(agent, resume=run.id, quota=self.quota)
        else:
            self.call(agent, f"Task {self.work.jobs[0]}", quota=self.quota)
        return True

    def output(self, run):
        return {self.work.jobs[0]: run.output} if run.output else {}


class _Chat(_Workload):
    def chat(self):
        return self.agent(self.work.name, [*TOOLS.values(), self.helper]).chat(self.work.name)

    def attempt(self):
        chat, run = self.chat(), self.latest()
        if run and run.items and run.state != "succeeded":
            self.call(chat, resume=run.id, quota=self.quota)
        elif left := self.left(chat):
            self.call(chat, f"Task {left[0]}", quota=self.quota)
        return not self.left(chat)

    def left(self, chat):
        return self.work.jobs[sum(item.type == "user_message" for item in chat.items) :]

    def standing(self):
        chat, output = self.chat(), {}
        for item in chat.items:
            if item.type == "user_message":
                job = item.text.removeprefix("Task ")
            elif item.type == "assistant_message" and item.status == "complete":
                output[job] = item.text
            elif item.type == "tool_call":  # so that was not the answer
                output.pop(job, None)
        return {"output": output, "usd": chat.usage.usd}


class _Batch(_Workload):
    def attempt(self):
        agent = self.agent(self.work.name, () if self.work.kind == "batch" else TOOLS.values())
        # Its tools use a connection, so a new process must say that their answers still hold.
        options = {"quota": self.quota, "name": self.work.name, "on_change": "keep"}
        job = agent.batch(self.work.jobs, "Task {value}", **options)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of the rows that failed
            return bool((self.call(job).output["_status"] == "succeeded").all())

    def output(self, run):
        table = run.output
        done = table[table["_status"] == "succeeded"]
        return {self.work.jobs[place]: text for place, text in done["output"].items()}


class _Workflow(_Workload):
    def flow(self):
        definition = {"name": self.work.name, "nodes": list(map(_node, self.work.nodes))}
        # The nodes read the trial's answers from a variable, which grows between attempts.
        return Workflow.load(definition, agents={**TOOLS, HELPER: self.helper}, on_change="keep")

    def attempt(self):
        if run := self.latest():
            self.call(self.flow(), resume=run.id, quota=self.quota)
        else:
            self.call(self.flow(), {"fileName": self.work.jobs[0]}, quota=self.quota)
        return True

    def output(self, run):
        return _by_unit(self.work.jobs[0], run.output)


class _Watcher(_Workflow):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._told_to_stop = threading.Event()
        self._watcher = self._by_hand = None
        self._is_watching = False

    def attempt(self):
        self._told_to_stop.clear()
        self._watcher, self._is_watching = None, False
        if self.work.kind == "watcher by hand" and self._by_hand is None:
            table = self.stored()
            unfinished = (table.state != "succeeded") & ~table.id.isin(table.resumed_from)
            self._by_hand = list(table[unfinished].id)[:2]
        if self._by_hand:
            self.call(self.flow(), resume=self._by_hand.pop())
            return False
        self._by_hand, self._is_watching = None, True
        return self._watch()

    def _watch(self):
        watcher = self._watcher = self._start()
        watcher.retry_failed()
        while not self._told_to_stop.is_set():
            counts = watcher.counts
            if counts["done"] + counts["failed"] + counts["skipped"] >= len(self.work.jobs):
                watcher.stop(finish=True)
            with contextlib.suppress(TimeoutError):
                return watcher.wait(0.01).counts["done"] == len(self.work.jobs)
        return False

    def _start(self):
        return self.flow().watch(self.work.name, settle=0.02, existing=True, quota=self.quota)

    def cancel(self):
        # Half of the trials stop the watcher, and the others only the runs that it has going.
        return self.stop() if self.plan.seed % 2 else super().stop()

    def stop(self):
        self._told_to_stop.set()
        return self._is_watching or super().stop()

    def settle(self):
        if self._watcher:
            self._watcher.stop()
        super().settle()

    def standing(self):
        if not self._watcher:
            return {}
        output, failed = {}, []
        for row in self._watcher.results.itertuples():
            output |= _by_unit(str(row.file).rpartition("/")[2], row.output)
            if row.state == "failed":
                failed.append(row.error)
        return {"output": output, "failed": failed, "usd": self._watcher.usage.usd}

    def stored_output(self):
        return {id: str(load_run(id).output) for id in self.stored().id}


def _node(node):
    key = f"{{{{trigger.fileName}}}}.{node.id}"
    given = " ".join(["after", *(f"{{{{{id}.output}}}}" for id in node.needs)])
    fields = {"id": node.id, "agent": node.agent, "needs": node.needs}
    if node.agent == HELPER:
        fields["prompt"] = f"Task {key} {given}"
    else:
        fields["input"] = {"key": key, "given": given}
    if node.flaky:
        fields |= {"onError": "retry", "retryConfig": {"maxAttempts": 3, "delayMs": 5}}
    if node.skipped:
        fields["if"] = "len(n0.output) == 0"
    return fields


def _by_unit(job, output):
    return {f"{job}.{node}": text for node, text in (output or {}).items() if text}


def workload(plan, work, url, process):
    kinds = {"agent": _Agent, "chat": _Chat, "batch": _Batch, "workflow": _Workflow}
    return kinds.get(work.kind.split()[0], _Watcher)(plan, work, url, process)
