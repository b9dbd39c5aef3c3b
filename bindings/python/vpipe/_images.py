"""Pillow's images, as arrays."""

from __future__ import annotations

from typing import Any, Protocol

# Generated pictures overshoot their range a little.
_OVERSHOOT = 1.5


class Image(Protocol):
    """One of Pillow's."""

    def getbands(self) -> tuple[str, ...]: ...


def is_image(frame: object) -> bool:
    return hasattr(frame, "getbands")


def exact_plane(image: Any) -> Any:
    """The samples of a grey image of integers, or of a mask as 0 and 1. Any other image gives None."""
    import numpy

    dtype = {"1": numpy.uint8, "L": numpy.uint8, "I;16": numpy.uint16}.get(image.mode)
    return None if dtype is None else numpy.asarray(image).astype(dtype)


class Images:
    """Those of one video. The modes I and F state no range, so it is the least that has held them so far."""

    def __init__(self) -> None:
        self._white = 1

    def array(self, image: Any, value_range: tuple[float, float]) -> Any:
        """RGB, or RGBA if some of it is transparent. Floats are in `value_range`."""
        import numpy

        if image.getbands() in (("I",), ("F",)):
            return numpy.repeat(self._grey(numpy.asarray(image), value_range)[..., None], 3, axis=2)
        if {"A", "a"} & set(image.getbands()) or image.mode == "P" or "transparency" in image.info:
            rgba = numpy.array((image.convert("LA") if image.mode == "La" else image).convert("RGBA"))
            return rgba if rgba[..., 3].min(initial=255) < 255 else rgba[..., :3]
        return numpy.array(image.convert("RGB"))

    def _grey(self, values: Any, value_range: tuple[float, float]) -> Any:
        import numpy

        is_float = values.dtype.kind == "f"
        if values.itemsize == 2:
            return values.astype(numpy.uint16)
        if is_float and value_range != (0, 1):
            return values
        highest = values.max(initial=0, where=numpy.isfinite(values))
        whites = (1, 255) if is_float else (255,)
        least = next((white for white in whites if highest <= white * (_OVERSHOOT if is_float else 1)), 65535)
        self._white = max(self._white, least)
        return (numpy.nan_to_num(values).clip(0, self._white) * (65535 / self._white) + 0.5).astype(
            numpy.uint16
        )
