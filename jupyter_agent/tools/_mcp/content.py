"""From a server's result to what the model is told and the card shows."""

import base64
from typing import Any

import mcp.types as types

from ..._core.items import Attachment
from ..._core.text import clip, one_line
from ..._core.tool import RESULT_CHARACTERS, Displayed, Outputs, RichResult
from ..._values.attachments import MOST_IMAGES, fitted, image_attachment, too_large
from ..._values.secrets import scrub_error


def rich_result(
    result: types.CallToolResult, private: tuple[str, ...], note: str = ""
) -> RichResult:
    content = _Content()
    for block in result.content:
        content.add(block)
    structured = result.structured_content
    text = "\n".join(filter(None, [*content.told, note]))
    images = tuple(content.images)
    if result.is_error:
        text = scrub_error(text, private) or "The server reported an error, and gave no reason."
        line = one_line(text, 1000)
        details = clip(text, RESULT_CHARACTERS) if line != text.strip() else ""
        return RichResult(model=text, error=line, details=details, images=images, output=structured)
    # A server should repeat its structured result as text, and not every one does.
    model: Any = text or "(empty)"
    if structured is not None and not content.has_text:
        model = {"result": structured, "notes": text} if text else structured
    shown = tuple(content.shown)
    has_pictures = any(isinstance(part, Displayed) for part in shown)
    return RichResult(
        model=model,
        output=text if structured is None else structured,
        images=images,
        display=Outputs(shown) if has_pictures else model,
    )


class _Content:
    def __init__(self) -> None:
        self.told: list[str] = []
        self.shown: list[str | Displayed] = []
        self.images: list[Attachment] = []
        self.has_text = False

    def add(self, block: types.ContentBlock) -> None:
        match block:
            case types.TextContent(text=text):
                self.has_text |= bool(text.strip())
                self._say(text)
            case types.ImageContent() | types.AudioContent():
                self._binary(block.data, block.mime_type, "")
            case types.ResourceLink():
                about = f": {block.description}" if block.description else ""
                self._say(f"[Resource {block.name} at {block.uri}{about}]")
            case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
                self._say(f"[Resource {resource.uri}]\n{resource.text}")
            case types.EmbeddedResource(resource=types.BlobResourceContents() as blob):
                self._binary(blob.blob, blob.mime_type or "binary", f" from {blob.uri}")

    def _say(self, text: str) -> None:
        self.told.append(text)
        self.shown.append(text)

    def _binary(self, encoded: str, media_type: str, source: str) -> None:
        try:
            data = base64.b64decode(encoded)
        except ValueError:
            self._say(f"[Left out: {media_type} data{source} that is not valid base64]")
            return
        # By its bytes: one image under the wrong type would fail every later request.
        image = image_attachment(data)
        what = f"{len(data):,} bytes of {media_type} data{source}"
        if media_type == "image/svg+xml" and image is None:
            self.told.append(f"[Shown to the user only: {what}]")
            self.shown.append(Displayed({media_type: data.decode(errors="replace")}))
        elif image is None:
            self._say(f"[Left out: {what}]")
        elif too_large(image := fitted(image)):
            self._say(f"[Left out, as too large: {what}]")
        elif len(self.images) == MOST_IMAGES:
            self.told.append(f"[Not sent, after {MOST_IMAGES} images: {what}]")
            self.shown.append(Displayed({image.media_type: image.data}))
        else:
            self.images.append(image)
            self.told.append(f"[Image {len(self.images)}{source} is attached]")
            self.shown.append(Displayed({image.media_type: image.data}))
