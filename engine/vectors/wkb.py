"""Shapes as Overflight stored them. GEOS reads collections by recursion, and deeply nested ones crash the process."""

import struct
from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray

_POINT, _LINE, _POLYGON, _COLLECTION = 1, 2, 3, 7
_HAS_Z = 2**31
_MOST_DEPTH = 16
_SINGLE = tuple(struct.pack("<BI", 1, kind) for kind in (_POINT, _LINE, _POLYGON))


def read_shapes(stored: Sequence[bytes | None]) -> NDArray[np.object_]:
    """Raises ValueError or TypeError for anything but little-endian WKB."""
    try:
        for each in stored:
            if each is not None and not bytes.startswith(each, _SINGLE):
                _skip(each, 0, 0)
        return shapely.from_wkb(np.array(stored, object))
    except (struct.error, shapely.errors.ShapelyError) as error:
        raise ValueError("a shape is damaged") from error


def _skip(stored: bytes, at: int, depth: int) -> int:
    """Where the shape that starts at ``at`` ends."""
    order, kind, count = struct.unpack_from("<BII", stored, at)
    corner_bytes, kind = 24 if kind & _HAS_Z else 16, kind & ~_HAS_Z
    if order != 1 or not _POINT <= kind <= _COLLECTION or depth > _MOST_DEPTH:
        raise ValueError("a shape is of an unknown kind")
    if kind == _POINT:
        return at + 5 + corner_bytes
    at += 9
    if kind == _LINE:
        return at + count * corner_bytes
    for _ in range(count):
        if kind == _POLYGON:
            at += 4 + corner_bytes * struct.unpack_from("<I", stored, at)[0]
        else:
            at = _skip(stored, at, depth + 1)
    return at
