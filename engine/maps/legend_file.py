"""Legends as JSON files, such as a data set's ``classes.json``."""

import json
from pathlib import Path
from typing import Any

from ..errors import OverflightError
from ..imagery.files import require_file
from ..outputs import staged
from .legend import Legend, MapClass, default_colour, hex_colour, name_key

_MOST_BYTES = 2**20
_SHAPE = 'a list such as [{"name": "water", "color": "#0045ff"}], where a class\'s position or "value" is its code'


def read_legend(path: Path) -> Legend:
    """Takes a list of names, a list of objects (name, and perhaps color and value), or an object from value to name."""
    require_file(path)
    if path.stat().st_size > _MOST_BYTES:
        raise OverflightError(f"{path.name} is over 1 MB, the limit for a legend.")
    try:
        entries = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise OverflightError(f"{path.name} is not JSON ({error}); a legend is {_SHAPE}.") from error
    if isinstance(entries, dict):
        entries = entries.get("classes") or [{"value": value, "name": name} for value, name in entries.items()]
    if not isinstance(entries, list) or not entries:
        raise OverflightError(f"{path.name} lists no classes; a legend is {_SHAPE}.")
    classes = []
    for position, entry in enumerate(entries):
        try:
            classes.append(_map_class(position, entry))
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
            raise OverflightError(
                f"Class {position + 1} in {path.name} is not readable; a legend is {_SHAPE}."
            ) from error
    if len({each.value for each in classes}) < len(classes):
        raise OverflightError(f"{path.name} gives the same value to two classes.")
    return Legend(tuple(classes))


def write_legend(legend: Legend, path: Path, *, overwrite: bool) -> None:
    entries = [{"name": each.name, "color": each.colour} for each in legend]
    with staged(path, overwrite=overwrite) as draft:
        draft.write_text(json.dumps(entries, indent=2, ensure_ascii=False), encoding="utf-8")


def legend_beside(mask: Path) -> Legend | None:
    """The legend of the data set whose ``SPLIT/masks`` folder holds this file, if it lies in one."""
    folder = mask.absolute().parent
    file = folder.parent.parent / "classes.json"
    return read_legend(file) if folder.name.lower() == "masks" and file.is_file() else None


def _map_class(position: int, entry: Any) -> MapClass:
    fields = {"name": entry} if isinstance(entry, str) else {name_key(key): value for key, value in entry.items()}
    name = fields["name"].strip()
    value = float(next((fields[key] for key in ("value", "id") if fields.get(key) is not None), position))
    colour = fields.get("color") or fields.get("colour") or default_colour(position, name)
    rgb = bytes.fromhex(colour.strip().removeprefix("#")) if isinstance(colour, str) else colour
    if not name or len(rgb) not in (3, 4) or value != int(value) or abs(value) > 2**32:
        raise ValueError(entry)
    return MapClass(int(value), name, hex_colour(rgb[:3]))
