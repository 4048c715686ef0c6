"""Reads Overflight's own files, which may come from anyone, within limits."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ..errors import OverflightError

Stored = TypeVar("Stored")

MOST_UNPACKED_BYTES = 2**31
_ALWAYS_UNPACKED_BYTES = 64 * 2**20
_MOST_PACKING = 100


class _Versioned(msgspec.Struct):
    format_version: int


def check_size(name: str, size: int, most: int, kind: str) -> None:
    if size > most:
        limit = f"{most >> 30} GB" if most >= 2**30 else f"{most >> 20} MB"
        raise OverflightError(f"{name} is larger than {limit}, the limit for {kind}.")


def read_bounded(path: Path, most: int, kind: str) -> bytes:
    check_size(path.name, path.stat().st_size, most, kind)
    return path.read_bytes()


def most_unpacked(packed_bytes: int) -> int:
    """What a compressed file may hold. Only one that was made to exhaust the memory packs more tightly."""
    return min(max(_MOST_PACKING * packed_bytes, _ALWAYS_UNPACKED_BYTES), MOST_UNPACKED_BYTES)


def packed_too_tightly(name: str) -> OverflightError:
    return OverflightError(f"{name} unpacks to more than {_MOST_PACKING} times its size or 2 GB, which is the limit.")


def inflate(packed: bytes, most: int) -> bytes | None:
    """None if it holds more than ``most`` bytes. Raises ValueError if it is damaged."""
    unpacker = zlib.decompressobj()
    try:
        content = unpacker.decompress(packed, most + 1)
    except (zlib.error, TypeError) as error:
        raise ValueError("it cannot be unpacked") from error
    if len(content) > most:
        return None
    if not unpacker.eof:
        raise ValueError("it is cut off")
    return content


def decode(
    content: bytes | str, kind: type[Stored], hook: Callable[[type, Any], Any] | None = None, *, packed: bool = False
) -> Stored:
    """From JSON, or if ``packed`` from MessagePack. Whatever is wrong with it is a ValueError."""
    reader: Callable[..., Stored] = msgspec.msgpack.decode if packed else msgspec.json.decode
    try:
        return reader(content, type=kind, dec_hook=hook)
    except (RecursionError, OverflowError, TypeError) as error:
        raise ValueError("its structure cannot be read") from error


def check_version(content: bytes | str, known: int, name: str, *, packed: bool = False) -> None:
    if decode(content, _Versioned, packed=packed).format_version > known:
        raise OverflightError(f"{name} was saved by a newer Overflight; update Overflight to open it.")
