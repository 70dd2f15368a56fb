import base64
import io

import numpy as np
import pytest
from PIL import ExifTags, Image

from jupyter_agent._values.attachments import attach, image_attachment, scaled


def opened(attachment):
    return Image.open(io.BytesIO(base64.b64decode(attachment.data)))


def test_a_photo_is_sent_the_way_up_that_its_camera_says():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (40, 20)).save(buffer := io.BytesIO(), "jpeg", exif=exif)
    photo = Image.open(buffer)
    assert opened(image_attachment(photo)).size == (20, 40)
    assert photo.size == (40, 20)


@pytest.mark.parametrize(
    ("values", "dtype", "shades"),
    [
        ([1000, 2000, 6000], "uint16", [0, 51, 255]),
        ([0, 0.2, 1, np.nan], "float32", [0, 51, 255, 0]),
        ([7, 7], "int32", [0, 0]),
    ],
)
def test_a_deep_image_keeps_its_shades(values, dtype, shades):
    sent = opened(image_attachment(Image.fromarray(np.array([values], dtype))))
    assert np.asarray(sent)[0, :, 0].tolist() == shades


def test_so_does_one_that_is_scaled_down():
    values = np.repeat(np.array([[1000, 6000]], "uint16"), 16, axis=1)
    Image.fromarray(values).save(buffer := io.BytesIO(), "png")
    sent = np.asarray(opened(scaled(attach("image/png", buffer.getvalue()))))
    assert sent[0, 0, 0] < 5 and sent[0, -1, 0] > 250
