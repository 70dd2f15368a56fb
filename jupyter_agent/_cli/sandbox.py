"""What a run left in its sandbox, which would be lost when the command ends."""

from .._core.errors import AgentError
from .._core.text import listed
from .._runs.handle import Handle
from .._runs.run import Run
from .asking import Asker
from .screen import Screen

_NAMED = 20


def settle(run: Run, screen: Screen, asker: Asker, *, has_next_turn: bool) -> None:
    """Variables are offered only where a later turn could use them."""

    def agrees(words: str, question: str) -> bool:
        screen.say(words)
        screen.catch_up()
        return asker.can_ask and asker.confirm(f"{question} Type y or n: ")

    for offer in Handle(run).offers:
        changed = listed([each.name for each in offer.changes], _NAMED)
        about_code = f"In the sandbox, this code changed {changed}:\n{offer.code}"
        if offer.was_refused:
            about_code += "\nThe sandbox refused part of it. If you apply it, that part will run."
        about_files = f"The sandbox made {listed(list(offer.files), _NAMED)}."
        try:
            if offer.files and agrees(about_files, "Keep the files in the working folder?"):
                screen.say(f"Kept {listed(list(map(str, run.keep_files())), _NAMED)}.")
            elif offer.files:
                screen.say("The files were not kept.")
            if offer.is_open and has_next_turn and agrees(about_code, "Run it with your rights?"):
                screen.say(repr(run.apply()))
        except AgentError as error:
            screen.say(error.problem)
