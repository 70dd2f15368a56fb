"""A card drawn in the browser. In a notebook: %run examples/calculator_card.py"""

import operator
from typing import Literal

from jupyter_agent import Agent, JavaScriptCard, renderer

OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}

# textContent, never innerHTML: the model wrote the arguments.
MODULE = """
export default function ({ el, call }) {
  const { a = "", operation = "", b = "" } = call.arguments;
  const sum = el.appendChild(document.createElement("div"));
  sum.textContent = `${a} ${{ "*": "×", "/": "÷" }[operation] ?? operation} ${b} =`;
  sum.style.color = "var(--jp-ui-font-color2)";

  const answer = el.appendChild(document.createElement("output"));
  const format = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 15 });
  answer.textContent = call.status === "success" ? format.format(call.result) : "…";
  answer.style.font = "26px var(--jp-code-font-family)";
}
"""


def calculator(a: float, operation: Literal["+", "-", "*", "/"], b: float) -> float:
    """Add, subtract, multiply or divide two numbers."""
    return OPERATIONS[operation](a, b)


@renderer("calculator")
def calculator_card(call):
    return None if call.error else JavaScriptCard(MODULE)


if __name__ == "__main__":
    Agent(tools=[calculator]).run("What is 1234 times 5678?")
