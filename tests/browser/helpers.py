from pathlib import Path

from playwright.sync_api import expect

SET_UP = f"""
{Path(__file__).with_name("prelude.py").read_text()}
import pandas as pd
from jupyter_agent import *
from jupyter_agent.testing import call
"""


def prepare(lab):
    """Give the open notebook's kernel the prelude."""
    lab.execute(SET_UP)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def live(output):
    """The card, once the widget has taken over from its saved form."""
    view = output.locator(".ja-live")
    expect(view).to_be_visible()
    return view


def expect_state(output, state):
    expect(output.locator(f".ja-run[data-run].ja-{state}:visible").last).to_be_visible()


def calls_with(output, status):
    return output.locator(f".ja-call.ja-{status}:visible")


def feed(lab, *chunks):
    lab.execute(f"for chunk in {chunks!r}: gate.put(chunk)")
