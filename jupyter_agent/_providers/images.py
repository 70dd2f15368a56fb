"""Images within what providers take, so that none can block the rest of a conversation."""

import asyncio
import base64
import io
from collections.abc import Sequence
from dataclasses import replace

from .._core.errors import ConfigError
from .._core.items import Attachment
from .._core.model import Message
from .._values.attachments import LONGEST_SIDE, scaled, too_large
from .._values.extents import extent_of
from .attachments import IMAGES, is_oversize

_MANY = 20
"""In a request with more images than this, Claude takes only small ones."""
_MOST_CHARACTERS = 24_000_000
"""Of a whole request's images, in base64."""
_REMEMBERED = 10_000


class Images:
    """What one model has made of the images that it was sent."""

    def __init__(self) -> None:
        self._most: int | None = None
        self._accepted: dict[int, bool] = {}
        """By a hash, so that it keeps no image alive."""

    async def fit(self, messages: Sequence[Message], most: int) -> Sequence[Message]:
        """Scale those that are too large, and leave out the broken, the refused and the oldest."""
        count = len(_of(messages))
        if not count:
            return messages
        among_many = count > _MANY
        fitted, places, room = list(messages), self._most or most, _MOST_CHARACTERS
        for index, message in reversed([*enumerate(messages)]):
            if not message.attachments:
                continue
            if ("images", among_many) not in message._encoded:
                message._encoded["images", among_many] = await asyncio.to_thread(
                    _sendable, message, among_many
                )
            is_prompt = message.role == "user" and index == len(messages) - 1
            sendable: list[Attachment | None] = list(message._encoded["images", among_many])
            for place, each in enumerate(sendable):
                if each is None and is_prompt:
                    name = message.attachments[place].name or "An image in the prompt"
                    raise ConfigError(
                        f"{name} is damaged or too large to read. Save it again.",
                        code="bad_attachment",
                    )
                if each and each.media_type in IMAGES:
                    places, room = places - 1, room - len(each.data)
                    is_refused = not self._accepted.get(hash(each.data), True)
                    if not is_prompt and (is_refused or places < 0 or room < 0):
                        sendable[place] = None
            fitted[index] = _with(message, tuple(sendable))
        return fitted

    def accept(self, sent: Sequence[Message]) -> None:
        if len(self._accepted) > _REMEMBERED:
            self._accepted.clear()
        self._accepted |= {hash(each.data): True for each in _of(sent)}

    def refuse(self, sent: Sequence[Message], *, too_many: bool) -> bool:
        """A server does not say which image it refused. Returns whether fewer can be sent now.

        What the user has just attached is not left out, but it is from the next turn on.
        """
        prompt = _of(sent[-1:]) if sent[-1].role == "user" else []
        others = _of(sent[:-1] if prompt else sent)
        if too_many:
            self._most = max(1, len(_of(sent)) // 2)
            return bool(others) and len(_of(sent)) > 1
        new = [each for each in others if not self._accepted.get(hash(each.data))]
        is_new_prompt = any(not self._accepted.get(hash(each.data)) for each in prompt)
        # With none new, they were too much together.
        dropped = new or ([] if is_new_prompt else others[: (len(others) + 1) // 2])
        self._accepted |= {hash(each.data): False for each in dropped or prompt}
        return bool(dropped)


def _of(messages: Sequence[Message]) -> list[Attachment]:
    return [a for message in messages for a in message.attachments if a.media_type in IMAGES]


def _sendable(message: Message, among_many: bool) -> list[Attachment | None]:
    return [_within(a, among_many) if a.media_type in IMAGES else a for a in message.attachments]


def _within(image: Attachment, among_many: bool) -> Attachment | None:
    from PIL import Image

    size = extent_of(image)
    if (
        too_large(image)
        or is_oversize(size)
        or (among_many and max(size.width, size.height) > LONGEST_SIDE)
    ):
        return scaled(image)
    try:
        Image.open(io.BytesIO(base64.b64decode(image.data))).load()
    except (OSError, ValueError, SyntaxError):
        return None
    return image


def _with(message: Message, sendable: tuple[Attachment | None, ...]) -> Message:
    """The same message each time, so that it is encoded once."""
    if sendable == message.attachments:
        return message
    if sendable not in message._encoded:
        notes = [
            f"[{given.name or 'An image'} could not be sent, and is not visible to you.]"
            for given, kept in zip(message.attachments, sendable, strict=True)
            if kept is None
        ]
        text = "\n\n".join(filter(None, [message.text, *notes]))
        attachments = tuple(filter(None, sendable))
        message._encoded[sendable] = replace(message, text=text, attachments=attachments)
    changed: Message = message._encoded[sendable]
    return changed
