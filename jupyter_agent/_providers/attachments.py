"""Attachments: text in the place of those that a model cannot take, and what the rest cost."""

import asyncio
import base64
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .._core.errors import ConfigError
from .._core.items import Attachment
from .._core.model import Extent, Message
from .._runtime.model.sizing import PAGE_TEXT_TOKENS, any_model_tokens, patches
from .._values.attachments import LONGEST_SIDE
from .._values.documents import text_of

PDF = "application/pdf"
IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")

_LONGEST_ACCEPTED_SIDE = 8000
_MOST_PATCHES = 30_000
_CLAUDE_IMAGE = 4784
_GEMINI_PAGE = 1120
_MINI_BASE, _MINI_TILE = 2833, 5667
_A4 = (210, 297)


async def adapt(
    messages: Sequence[Message], model: str, *, images: bool, pdfs: bool
) -> Sequence[Message]:
    """What the user has just attached must get through. Older ones and results may be left out."""
    attached = [index for index, message in enumerate(messages) if message.attachments]
    accepted = (IMAGES if images else ()) + ((PDF,) if pdfs else ())
    adapted = list(messages)
    for index in attached:
        message = messages[index]
        if all(each.media_type in accepted for each in message.attachments):
            continue
        is_prompt = message.role == "user" and index == len(messages) - 1
        if is_prompt:
            _require(message, model, accepted)
        if accepted not in message._encoded:
            message._encoded[accepted] = await asyncio.to_thread(
                _rewrite, message, accepted, must_read=is_prompt
            )
        adapted[index] = message._encoded[accepted]
    return adapted


def has_images(messages: Sequence[Message]) -> bool:
    return any(each.media_type in IMAGES for message in messages for each in message.attachments)


def _require(message: Message, model: str, accepted: tuple[str, ...]) -> None:
    for each in message.attachments:
        if each.media_type in (*accepted, PDF):
            continue
        if each.media_type in IMAGES:
            raise ConfigError(f"{model} cannot see images. Choose a model with vision.")
        raise ConfigError(
            f"{model} cannot read {each.media_type}. Convert it to PNG, JPEG, PDF or text."
        )


def _rewrite(message: Message, accepted: tuple[str, ...], *, must_read: bool) -> Message:
    texts = [message.text]
    for each in message.attachments:
        if each.media_type in accepted:
            continue
        text = f"[{each.name or 'An attachment'} ({each.media_type}) is not visible to you.]"
        if each.media_type == PDF:
            try:
                text = f"The text of {each.name or 'an attached PDF'}:\n{_pdf_text(each)}"
            except ConfigError as error:
                if must_read:
                    raise ConfigError(str(error), code="bad_attachment") from error
        texts.append(text)
    kept = tuple(each for each in message.attachments if each.media_type in accepted)
    return replace(message, text="\n\n".join(filter(None, texts)), attachments=kept)


def _pdf_text(pdf: Attachment) -> str:
    return text_of(f"{Path(pdf.name).stem or 'attachment'}.pdf", base64.b64decode(pdf.data))


def is_oversize(image: Extent) -> bool:
    """Claude or GPT would refuse it, so it is sent scaled."""
    return (
        max(image.width, image.height) > _LONGEST_ACCEPTED_SIDE
        or patches(image, 32) > _MOST_PATCHES
    )


def most_tokens(model: str, extent: Extent, *, reads_pdfs: bool) -> int:
    """The most tokens that each family of models bills for an image or a PDF."""
    name = model.lower()
    if is_oversize(extent):
        scale = LONGEST_SIDE / max(extent.width, extent.height)
        extent = Extent(
            width=math.ceil(extent.width * scale), height=math.ceil(extent.height * scale)
        )
    if extent.pages and not reads_pdfs:  # it is sent the text
        return any_model_tokens(replace(extent, pages=0))
    if extent.pages:
        text = max(extent.text_bytes, extent.pages * PAGE_TEXT_TOKENS)
        if "gemini" in name:
            return extent.pages * _GEMINI_PAGE + extent.text_bytes
        if "gpt-4o-mini" in name:
            return extent.pages * _mini_tokens(*_A4) + text
    elif extent.width:
        if "claude" in name:
            # Older models count a token for 750 pixels, which is a little more than a patch.
            return min(_CLAUDE_IMAGE, math.ceil(patches(extent, 28) * 1.05))
        if "gpt-4o-mini" in name:
            return _mini_tokens(extent.width, extent.height)
    return any_model_tokens(extent)


def _mini_tokens(*sides: int) -> int:
    """The image is scaled to at most 768 by 2,048 pixels, and cut into tiles of 512."""
    longer = min(2048, 768 * max(sides) / min(sides))
    return _MINI_BASE + _MINI_TILE * 2 * math.ceil(longer / 512)
