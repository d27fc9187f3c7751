"""Turns a user's image, however it was saved, into the sRGB picture that a viewer would show."""

import contextlib
import io
import warnings

import numpy as np
from PIL import ExifTags, Image, ImageCms

from blockfactory.recipe.image_files import decoded

_BEHIND = (255, 255, 255)  # what transparent parts show
_TURN = Image.Transpose
_UPRIGHT = {
    2: _TURN.FLIP_LEFT_RIGHT,
    3: _TURN.ROTATE_180,
    4: _TURN.FLIP_TOP_BOTTOM,
    5: _TURN.TRANSPOSE,
    6: _TURN.ROTATE_270,
    7: _TURN.TRANSVERSE,
    8: _TURN.ROTATE_90,
}


def photo(content: bytes, shape: float, size: tuple[int, int]) -> Image.Image:
    """The largest middle part that is `shape` times as wide as high, scaled to `size`."""
    image = decoded(content, max(size))
    turn, profile = _turn(image), image.info.get("icc_profile")
    image = _opaque(image)
    if turn is not None:
        image = image.transpose(turn)
    width, height = min(image.width, image.height * shape), min(image.height, image.width / shape)
    left, top = (image.width - width) / 2, (image.height - height) / 2
    image = image.resize(size, Image.Resampling.BICUBIC, (left, top, left + width, top + height))
    # Viewers, too, pass over a profile that is damaged or meant for other channels.
    with contextlib.suppress(ImageCms.PyCMSError):
        if profile:
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
    return image.convert("RGB")


def _turn(image: Image.Image) -> Image.Transpose | None:
    with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):  # EXIF is often damaged
        return _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return None


def _opaque(image: Image.Image) -> Image.Image:
    """As 8-bit L, RGB or CMYK."""
    if image.mode == "F" or image.mode.startswith("I"):
        # Pillow would clip these at 255.
        values = np.nan_to_num(np.asarray(image, np.float32))
        whites = (65535,) if image.mode.startswith("I;16") else (1, 255, 65535)
        white = next((each for each in whites if values.max() <= each), values.max())
        return Image.fromarray((values * (255 / white)).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, _BEHIND), image.convert("RGBA")).convert(
            "RGB"
        )
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")
