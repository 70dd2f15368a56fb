"""Long-term memory: facts that outlast chats and kernels, and the tools that reach them."""

import math
import re
from collections import Counter
from dataclasses import dataclass

from .._core.errors import ConfigError
from .._core.text import storable
from .._core.tool import Tool
from .._runs.open_store import require_store
from .._runtime.calls.functions import make_tool
from .._store.facts import add_fact, change_fact, list_facts
from .._values.secrets import refuse_key, scrub

FACT_CHARACTERS = 1000
RECALLED = 20

INSTRUCTIONS = (
    "You have a long-term memory. Call recall before you answer anything that earlier "
    "conversations could bear on, and remember what the user will want you to know next time."
)


@dataclass(frozen=True, repr=False)
class Memory:
    """The facts that `Agent(memory=name)` keeps, to list and edit. All notebooks share a name."""

    name: str

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.strip() and self.name.isprintable()):
            raise ConfigError(f"{self.name!r} is not a valid name for a memory. Give some text.")
        refuse_key(self.name, "memory")

    @property
    def facts(self) -> dict[int, str]:
        """By id, oldest first."""

        return require_store("A memory").read(lambda db: list_facts(db, self.name))

    def add(self, text: str) -> int:
        """Store a fact, and return its id."""

        fact = _checked(text)
        return require_store("A memory").call(lambda db: add_fact(db, self.name, fact))

    def edit(self, id: int, text: str) -> None:
        """Replace the text of a fact."""
        self._change(id, _checked(text))

    def remove(self, id: int) -> str:
        """Delete a fact, and return what it said."""
        return self._change(id, None)

    def __repr__(self) -> str:
        return f"Memory({self.name!r})"

    def _change(self, fact_id: int, text: str | None) -> str:

        if not isinstance(fact_id, int):
            raise ConfigError(f"{fact_id!r} is not a fact's id. Give a key of memory.facts.")
        return require_store("A memory").call(lambda db: change_fact(db, self.name, fact_id, text))


def _checked(text: str) -> str:

    if not isinstance(text, str) or not 0 < len(text.strip()) <= FACT_CHARACTERS:
        raise ConfigError(f"A fact is text of 1 to {FACT_CHARACTERS:,} characters. Reword it.")
    return storable(scrub(text.strip()))


def memory_tools(memory: Memory) -> list[Tool]:
    def remember(fact: str) -> str:
        """Store a fact for later conversations.

        Args:
            fact: One short statement that makes sense on its own.
        """
        return f"Remembered, as fact {memory.add(fact)}."

    def recall(query: str = "") -> str:
        """Search the facts from earlier conversations.

        Args:
            query: Words that the fact may hold. Leave it out for the latest facts.
        """
        facts = memory.facts
        if not facts:
            return "No facts are stored."
        found = _search(facts, query)
        listed = found or list(reversed(facts))
        lines = [f"{fact_id}: {facts[fact_id]}" for fact_id in listed[:RECALLED]]
        if query.strip() and not found:
            lines.insert(0, "No fact has those words. The latest are:")
        if len(listed) > RECALLED:
            lines.append(f"[{len(listed) - RECALLED:,} more are not shown]")
        return "\n".join(lines)

    def forget(id: int) -> str:
        """Delete a fact that is wrong or that the user wants gone.

        Args:
            id: Its number, from recall.
        """
        return f"Forgot: {memory.remove(id)}"

    return [
        make_tool(
            function,
            ordered=True,
            parallel=True,
            idempotent=True,
            clarify=False,
            lasting=function is not recall,
            travels=function is remember,  # in another's memory, `forget` would hit another fact
        )
        for function in (remember, recall, forget)
    ]


def _search(facts: dict[int, str], query: str) -> list[int]:
    """Best first, and then newest. Rare words count for more."""
    texts = {fact_id: text.casefold() for fact_id, text in facts.items()}
    scores: Counter[int] = Counter()
    for term in _terms(query[:FACT_CHARACTERS].casefold()):
        having = [fact_id for fact_id, text in texts.items() if term in text]
        for fact_id in having:
            scores[fact_id] += round(100 * math.log(1 + len(texts) / len(having)))
    return sorted(scores, key=lambda fact_id: (-scores[fact_id], -fact_id))


def _terms(query: str) -> set[str]:
    """A word's start finds its other forms, and pairs of characters serve unspaced scripts."""
    terms = set()
    for word in re.findall(r"\w+", query):
        if max(word) >= "\u2e80":
            terms |= {word[place : place + 2] for place in range(max(1, len(word) - 1))}
        else:
            terms |= {word, word[: max(4, len(word) - 3)]}
    return terms
