import itertools
import json

import pandas as pd

from jupyter_agent import Agent, Price
from jupyter_agent.testing import ScriptedModel


def answering(reply=str.upper, *, price=Price(1, 1), **options):  # noqa: B008
    """An agent whose model's reply is a function of the latest message's text."""
    model = ScriptedModel(itertools.repeat(lambda r: reply(r.messages[-1].text)), price=price)
    return Agent(model, **options)


def asked(agent):
    return [request.messages[0].text for request in agent.model.requests]


def words(count):
    return pd.DataFrame({"text": [f"w{number}" for number in range(count)]})


def in_pack(text):
    """A pack's cells by id, or None for the prompt of one row."""
    return json.loads(text) if text.startswith('{"') else None


def entries(pairs):
    return json.dumps({"answers": [{"id": int(id), "answer": answer} for id, answer in pairs]})


def in_turns(pairs):
    return json.dumps({"answers": [each for id, answer in pairs for each in (int(id), answer)]})


def packing(answer=str.upper, *, spoil=entries, **options):
    """`spoil` writes a pack's reply from its (id, answer) pairs, which come in reverse."""

    def reply(text):
        if (rows := in_pack(text)) is None:
            return one if isinstance(one := answer(text), str | Exception) else json.dumps(one)
        return spoil([(id, answer(cell)) for id, cell in reversed(rows.items())])

    return answering(reply, **options)


def sizes(agent):
    return [len(in_pack(text) or "1") for text in asked(agent)]
