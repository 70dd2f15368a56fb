"""Images as a model takes them."""

import base64
import io
from typing import Any

from .._core.items import Attachment
from .literals import is_a

_SIGNATURES = {
    b"\x89PNG\r\n\x1a\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF87a": "image/gif",
    b"GIF89a": "image/gif",
}
LONGEST_SIDE = 2000  # providers scale down to about this, or refuse
_MOST_CHARACTERS = 5_000_000  # of base64

MOST_IMAGES = 8
"""Of one result, for the model."""


def attach(media_type: str, data: bytes, name: str = "") -> Attachment:
    return Attachment(media_type, base64.b64encode(data).decode(), name)


def image_attachment(value: Any, name: str = "") -> Attachment | None:
    """A Pillow or IPython image, a matplotlib figure or an image's bytes; else None."""
    if is_a(value, "matplotlib.figure", "Figure"):
        buffer = io.BytesIO()
        dpi = min(100, LONGEST_SIDE / max(value.get_size_inches()))
        value.savefig(buffer, format="png", dpi=dpi, bbox_inches="tight")
        value = buffer.getvalue()
    elif is_a(value, "PIL.Image", "Image"):
        buffer = io.BytesIO()
        as_seen(value).save(buffer, format="jpeg" if value.format == "JPEG" else "png")
        value = buffer.getvalue()
    elif is_a(value, "IPython.display", "Image"):
        value = value.data
    if not isinstance(value, bytes):
        return None
    if value[:4] == b"RIFF" and value[8:12] == b"WEBP":
        return attach("image/webp", value, name)
    kinds = (kind for start, kind in _SIGNATURES.items() if value.startswith(start))
    kind = next(kinds, None)
    return attach(kind, value, name) if kind else None


def as_seen(image: Any, longest: int = LONGEST_SIDE) -> Any:
    """A small copy, turned as its camera says, with a byte for each colour."""
    from PIL import ImageOps

    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # a scan's or a microscope's, which `convert` would clip
        import numpy as np
        from PIL import Image

        values = np.ma.masked_invalid(np.asarray(image, "float32"))
        spread = (values - values.min()) / (values.max() - values.min()) * 255
        image = Image.fromarray(spread.filled(0).round().astype("uint8"))
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((longest, longest))
    return image


def too_large(image: Attachment) -> bool:
    """For such an image some providers refuse the request, and each later one of that chat."""
    return len(image.data) > _MOST_CHARACTERS


def fitted(image: Attachment) -> Attachment:
    return (too_large(image) and scaled(image)) or image


def scaled(image: Attachment) -> Attachment | None:
    """As a smaller JPEG, unless it cannot be read."""
    from PIL import Image

    try:
        whole = as_seen(Image.open(io.BytesIO(base64.b64decode(image.data))))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    flat, buffer = Image.new("RGBA", whole.size, "white"), io.BytesIO()
    flat.alpha_composite(whole.convert("RGBA"))
    flat.convert("RGB").save(buffer, format="jpeg")
    return attach("image/jpeg", buffer.getvalue(), image.name)
