"""How much of one result's images a model is sent."""

from .._core.items import Attachment

MOST_IMAGES = 8

_MOST_CHARACTERS = 5_000_000  # of base64


def too_large(image: Attachment) -> bool:
    """For such an image a provider refuses the request, and each later one of that chat."""
    return len(image.data) > _MOST_CHARACTERS
