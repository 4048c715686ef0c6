"""Legends as JSON files, such as a data set's ``classes.json``."""

import json
import re
from pathlib import Path
from typing import Any

from ..errors import OverflightError
from ..storage.inputs import require_size
from ..storage.outputs import staged
from .legend import Legend, MapClass, default_colour, hex_colour, name_key

_SHAPE = 'a list such as [{"name": "water", "color": "#0045ff"}], where a class\'s position or "value" is its code'


def read_legend(path: Path) -> Legend:
    """Takes a list of names, a list of objects (name, and perhaps color and value), or an object from value to name."""
    require_size(path, 1, "a legend")
    try:
        entries = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise OverflightError(f"{path.name} is not JSON in UTF-8 ({error}); a legend is {_SHAPE}.") from error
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
    # XML, in which QGIS gets the names, cannot hold these characters.
    name = re.sub(r"[\x00-\x1f\ud800-\udfff]+", " ", fields["name"]).strip()
    value = float(next((fields[key] for key in ("value", "id") if fields.get(key) is not None), position))
    colour = fields.get("color") or fields.get("colour") or default_colour(position, name)
    rgb = bytes.fromhex(colour.strip().removeprefix("#")) if isinstance(colour, str) else colour
    if not name or len(rgb) not in (3, 4) or value != int(value) or abs(value) > 2**32:
        raise ValueError(entry)
    return MapClass(int(value), name, hex_colour(rgb[:3]))
