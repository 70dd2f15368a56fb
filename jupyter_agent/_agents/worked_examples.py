"""Worked examples, which go before the conversation when a local model is the data analyst.

Told in words to compute, a model of a few billion parameters still makes numbers up, or writes
code that it never runs. Shown a few turns, it calls the tool. Hosted models need none, and their
users would pay for them.
"""

from dataclasses import replace

from .._core.instructions import DATA_ANALYST
from .._core.items import ToolCall
from .._core.model import Message, ModelRequest
from .._runtime.model.plan import Plan

_TABLE = """\
These are examples, on a table that does not exist.

sales: DataFrame, 900 rows, 4 columns
- shop: int64, from 1 to 30
- time: str, 880 distinct, such as '2024-01-02 09:10', '2024-01-02 11:45', '2024-01-03 10:05'
- amount: float64, 8 null, from 1.5 to 420.0
- paid: str, values 'card', 'cash'

"""
# The question, each step's plan, code and output, and the answer. A model copies what it is shown,
# so they have no rarer operation, such as a merge, which it would then use where none is needed.
_TURNS = (
    (
        _TABLE + "On how many days did the takings pass 1000?",
        [
            (
                "The time is text, so I parse it. A row is one sale, so I add up each day's "
                "amounts, and then count the days above 1000.",
                "import pandas as pd\n"
                "day = pd.to_datetime(sales['time']).dt.date\n"
                "per_day = sales.groupby(day)['amount'].sum()\n"
                "print((per_day > 1000).sum())",
                "12",
            )
        ],
        "The takings passed 1000 on 12 days.",
    ),
    (
        "Which shop has the highest share of cash sales?",
        [
            (
                "I mark the cash sales, average that mark for each shop, and take the highest.",
                "is_cash = sales['payment'] == 'cash'\n"
                "share = is_cash.groupby(sales['shop']).mean()\n"
                "print(share.idxmax())",
                "KeyError: 'payment'",
            ),
            (
                "The column is called paid, so I try again with that.",
                "is_cash = sales['paid'] == 'cash'\n"
                "share = is_cash.groupby(sales['shop']).mean()\n"
                "print(share.idxmax())",
                "17",
            ),
        ],
        "Shop 17 has the highest share of cash sales.",
    ),
    (
        "What percentage of the takings came from shops 1 and 2?",
        [
            (
                "I add up the amounts of those shops, and divide by the sum of all amounts.",
                "part = sales[sales['shop'].isin([1, 2])]['amount'].sum()\n"
                "whole = sales['amount'].sum()\n"
                "print(100 * part / whole)",
                "7.4126",
            )
        ],
        "Shops 1 and 2 brought in 7.41% of the takings. Sales with no amount were left out.",
    ),
)


def with_examples(plan: Plan) -> Plan:
    if not plan.model.name.startswith("local:") or DATA_ANALYST not in plan.instructions:
        return plan
    return replace(plan, middleware=(*plan.middleware, _Examples()))


class _Examples:
    is_built_in = True

    def __init__(self) -> None:
        self._messages: list[Message] = []
        for question, steps, answer in _TURNS:
            self._messages.append(Message(role="user", text=question))
            for plan, code, output in steps:
                call_id = f"example{len(self._messages):02}"
                call = ToolCall(name="python", arguments={"code": code}, call_id=call_id)
                self._messages.append(Message(role="assistant", text=plan, calls=(call,)))
                self._messages.append(Message(role="tool", text=output, call=call))
            self._messages.append(Message(role="assistant", text=answer))

    def before_request(self, run: object, request: ModelRequest) -> ModelRequest | None:
        """A sub-agent inherits this middleware, and a summary's request passes through it."""
        has_python = any(tool.name == "python" for tool in request.tools)
        if not (has_python and request.may_call_tools and DATA_ANALYST in request.instructions):
            return None
        return replace(request, messages=(*self._messages, *request.messages))
