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

_AGAIN = "\nCorrect the code, and run it with another tool call. The variables are still loaded."
"""After its code has raised, a small model tends to explain the fix and never run it.

`tool_choice="required"` is no cure: the server then lets it explain until the output limit.
"""

_TABLE = """\
These are examples, on a table that does not exist.

<code id=0c5e1a77>
sales = load_sales()
</code>

These variables are already loaded. Use them, and do not create them again.

sales: DataFrame, 900 rows, 5 columns
- shop: int64, from 1 to 30
- item: str, values 'tea', 'jam', 'oil'
- time: str, 880 distinct, such as '2023-01-02 09:10', '2024-01-02 11:45'
- card: float64, 8 null, from 0.0 to 420.0
- cash: float64, from 0.0 to 95.0

"""
# The question, each step's code and output, and the answer. A model copies what it is shown, so
# each has one common shape of analysis. A rarer one, such as a merge, it would use without need.
_TURNS = (
    (
        _TABLE + "On how many days did the card payments pass 1000?",
        [
            (
                "import pandas as pd\n"
                "# Get the day of each sale\n"
                "day = pd.to_datetime(sales['time']).dt.date\n"
                "# Add up the card payments of each day\n"
                "per_day = sales.groupby(day)['card'].sum()\n"
                "# Count the days above 1000\n"
                "print((per_day > 1000).sum())",
                "12",
            )
        ],
        "They passed 1000 on 12 days.",
    ),
    (
        "In how many shops was the average cash payment higher in 2024 than in 2023?",
        [
            (
                "import pandas as pd\n"
                "# Get the year of each sale\n"
                "year = pd.to_datetime(sales['time']).dt.year\n"
                "# Make a table with a row for each shop and a column for each year\n"
                "wide = sales.pivot_table(index='shop', columns=year, values='cash')\n"
                "# Count the shops where 2024 is above 2023\n"
                "print((wide[2024] > wide[2023]).sum())",
                "9",
            )
        ],
        "It was higher in 9 shops.",
    ),
    (
        "Which item brings the most cash in the shop with the fewest sales?",
        [
            (
                "# Find the shop with the fewest sales\n"
                "shop = sales['shop'].value_counts().idxmin()\n"
                "# Keep the rows of that shop\n"
                "there = sales[sales['shop'] == shop]\n"
                "# Add up the cash of each item, and take the highest\n"
                "print(there.groupby('product')['cash'].sum().idxmax())",
                "KeyError: 'product'" + _AGAIN,
            ),
            (
                "# The column is called item, not product\n"
                "print(there.groupby('item')['cash'].sum().idxmax())",
                "jam",
            ),
        ],
        "Jam brings the most cash there.",
    ),
    (
        "How many sales had more cash than is usual for their own item?",
        [
            (
                "# Give each row the median of its own item\n"
                "usual = sales.groupby('item')['cash'].transform('median')\n"
                "# Count the rows above it\n"
                "print((sales['cash'] > usual).sum())",
                "431",
            )
        ],
        "431 sales had more.",
    ),
    (
        "Of the shops with at least 40 sales, which has the lowest average card payment?",
        [
            (
                "# Get the number of sales and the average of each shop\n"
                "per_shop = sales.groupby('shop')['card'].agg(['size', 'mean'])\n"
                "# Keep the shops with at least 40 sales\n"
                "large = per_shop[per_shop['size'] >= 40]\n"
                "# Take the one with the lowest average\n"
                "print(large['mean'].idxmin())",
                "17",
            )
        ],
        "Shop 17 has the lowest.",
    ),
    (
        "What percentage of all the money for tea in shops 1 and 2 was cash?",
        [
            (
                "# Keep the rows of tea in those shops\n"
                "rows = sales[(sales['item'] == 'tea') & sales['shop'].isin([1, 2])]\n"
                "# Add card and cash in each row\n"
                "whole = rows[['card', 'cash']].sum(axis=1)\n"
                "# Divide the cash by the whole\n"
                "print(100 * rows['cash'].sum() / whole.sum())",
                "7.4126",
            )
        ],
        "7.41% was cash. Missing card payments were left out.",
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
            for code, output in steps:
                call_id = f"example{len(self._messages):02}"
                call = ToolCall(name="python", arguments={"code": code}, call_id=call_id)
                self._messages.append(Message(role="assistant", calls=(call,)))
                self._messages.append(Message(role="tool", text=output, call=call))
            self._messages.append(Message(role="assistant", text=answer))

    def before_request(self, run: object, request: ModelRequest) -> ModelRequest | None:
        """A sub-agent inherits this middleware, and a summary's request passes through it."""
        has_python = any(tool.name == "python" for tool in request.tools)
        if not (has_python and request.may_call_tools and DATA_ANALYST in request.instructions):
            return None
        return replace(request, messages=(*self._messages, *map(_urged, request.messages)))


def _urged(message: Message) -> Message:
    """Only if the code raised, and so not for a call that was denied."""
    has_raised = message.is_error and "Traceback (most recent call last)" in message.text
    return replace(message, text=message.text + _AGAIN) if has_raised else message
