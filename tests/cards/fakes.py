"""A run fed by hand, and a front end that keeps what it is sent."""

import itertools
import json
import threading
import time
from weakref import WeakValueDictionary

from bs4 import BeautifulSoup

from jupyter_agent._cards.html.nodes import saved_html
from jupyter_agent._cards.widget.scenes import RunScene
from jupyter_agent._core import events
from jupyter_agent._core.bus import Bus
from jupyter_agent._core.errors import ConfigError
from jupyter_agent._core.items import AssistantMessage, ToolCall, ToolCallResult
from jupyter_agent._core.quota import Limits
from jupyter_agent._core.record import RunRecord
from jupyter_agent._core.states import CallStatus, State
from jupyter_agent._core.text import new_id
from jupyter_agent._runs.commands import Inbox

PATIENCE = 60
FED = WeakValueDictionary()


class FedRun:
    recalled, history, code, can_undo, graph = False, (), "", False, None
    results = None
    offers = ()

    def __init__(self, *, background=False, follows=(), agent="", kind="agent", **limits):
        created = events.RunCreated(
            run_id=new_id(),
            agent=agent,
            kind=kind,
            model="fed",
            limits=Limits(**limits),
            background=background,
        )
        self.record = RunRecord(created)
        self.bus = Bus()
        self.listen = self.bus.subscribe
        self.commands = []
        FED[created.run_id] = self
        self.follows, self.successors = follows, []
        self.emit(events.StateChanged(state=State.RUNNING))

    def can_follow(self, command):
        return self.record.state.final and not self.successors and isinstance(command, self.follows)

    def emit(self, event):
        events.stamp(event, self.record.id, 0, time.time())
        self.record.apply(event)
        self.bus.publish(event)
        return self

    def add(self, item):
        self.emit(events.ItemAdded(item=item))
        return item

    def say(self, text, **fields):
        self.add(AssistantMessage(text=text, **fields))
        return self

    def call(
        self, name, output=None, *, error=None, status=None, display=None, told=None, **arguments
    ):
        status = CallStatus(status or ("error" if error else "success"))
        call = self.add(ToolCall(name=name, arguments=arguments, status=status))
        if status.final:
            fields = {"output": output, "display": display, "error": error, "details": error or ""}
            text = told or ("null" if output is None else "told")
            self.add(ToolCallResult(call_id=call.call_id, name=name, text=text, **fields))
        return call

    def end(self, state=State.SUCCEEDED, *ending):
        why = events.Ending(*ending) if ending else None
        return self.emit(events.StateChanged(state=state, ending=why))


def parsed(html):
    return BeautifulSoup(str(html), "html.parser")


def live_html(node):
    if node.only == "saved":
        return ""
    head, closing, tail = str(node.html).rpartition("</")
    return head + "".join(map(live_html, node.children)) + closing + tail


def live(run, clicks="always"):
    return parsed(live_html(RunScene(run, lambda: clicks).draw()))


def saved(run):
    return parsed(saved_html(RunScene(run).draw(), []))


def result_of(value, name="tool", draw=live):
    run = FedRun()
    run.call(name, value)
    return draw(run.end()).select_one(".ja-result")


def buttons(page):
    return [each.text for each in page.select("button") if each.text]


class Commands(Inbox):
    """The real inbox, which also knows the runs that are fed by hand."""

    def send(self, run_id, command):
        FED[run_id].commands.append(command) if run_id in FED else super().send(run_id, command)

    def follow(self, run_id, command):
        if run_id not in FED:
            return super().follow(run_id, command)
        if not FED[run_id].can_follow(command):
            raise ConfigError("That no longer applies to this run.")
        FED[run_id].successors.append(FedRun(background=True))
        return FED[run_id].successors[-1]


class Frontend:
    """Also folds patches as the widget does."""

    clicks = "always"

    def __init__(self):
        self.bundles, self.messages, self.receipts = [], [], {}
        self.widget, self.commands = None, Commands()
        self.tree = {"children": {}}
        self._changed = threading.Condition()
        self._ids = itertools.count()

    def new_output(self):
        return self

    def show(self, bundle):
        with self._changed:
            self.bundles.append(json.loads(json.dumps(bundle, ensure_ascii=False).encode()))
            self._changed.notify_all()

    def route(self, widget):
        self.widget, widget.send = widget, self._take
        return self._unroute

    def _unroute(self):
        with self._changed:
            self.widget = None
            self._changed.notify_all()

    def _take(self, message):
        with self._changed:
            self.messages.append(json.loads(json.dumps(message, ensure_ascii=False).encode()))
            for put in message.get("puts", ()):
                entry = self.tree
                for key in put["path"]:
                    entry = entry["children"][key]
                kept = {k: entry["children"].get(k, {"children": {}}) for k in put["children"]}
                entry.update(html=put["html"], embed=put["embed"], children=kept)
            self.receipts |= {each["id"]: each["problem"] for each in message.get("receipts", ())}
            self._changed.notify_all()

    @property
    def page(self):
        def html(entry):
            head, closing, tail = entry.get("html", "").rpartition("</")
            return head + "".join(map(html, entry["children"].values())) + closing + tail

        with self._changed:
            return parsed(html(self.tree))

    def wait_for(self, condition):
        with self._changed:
            found = self._changed.wait_for(condition, PATIENCE)
        assert found, self.page.text
        return found

    def post(self, content):
        self.widget._handle_custom_msg(content, [])

    def hello(self, **fields):
        usual = {"page": "one", "extension": True, "renderers": [], "stale": False}
        self.post({"type": "hello"} | usual | fields)

    def request(self, command, run_id="", id=None):
        """Returns the problem in the receipt."""
        id = id or f"request {next(self._ids)}"
        self.receipts.pop(id, None)
        self.post({"type": "request", "id": id, "run_id": run_id, "command": command})
        self.wait_for(lambda: id in self.receipts)
        return self.receipts[id]

    def click(self, label):
        def find():
            controls = self.page.select("[data-command]")
            return next((c for c in controls if label in (c.text, c.get("aria-label"))), None)

        control = self.wait_for(find)
        run = (
            control
            if control.has_attr("data-run")
            else control.find_parent(attrs={"data-run": True})
        )
        return self.request(json.loads(control["data-command"]), run["data-run"] if run else "")
