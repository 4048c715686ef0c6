"""The part of a user's layer that an analysis asks for: one layer, filtered by attributes, and buffered."""

import re
from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from ..conditions import Condition, parse_conditions
from ..errors import OverflightError
from ..maps.legend import listed, name_key
from .ground import Ground
from .layer import FeatureSet, as_text, choose_layer, read_features, shape_words, split_layer
from .options import LayerSource

# GDAL puts the OpenStreetMap tags that have no field of their own into this one.
_OTHER_TAGS = "other tags"


def file_of(source: LayerSource) -> Path:
    return split_layer(source.path)[0]


def select(source: LayerSource, ground: Ground, dimensions: Sequence[int], *, everything: bool = False) -> FeatureSet:
    """Features with one of these ``dimensions``, of which the first is preferred. Only areas are buffered here.

    Unless ``everything`` is asked for, features that lie off the map are left out. It is an error if all do.
    """
    (path, named), grid = split_layer(source.path), ground.grid
    grows = dimensions[0] == 2 and source.buffer_m != 0
    allowed = [0, 1, 2] if grows else dimensions
    layer = choose_layer(path, source.layer or named, [0, 1, 2], dimensions[0])
    reach = ceil(max(source.buffer_m, 0) / min(grid.pixel_size_m or (1,)))
    features = read_features(path, layer, grid.part(grid.box.grown(reach)), only_near=not everything, as_typed=True)
    if source.where.strip() and len(features.shapes):
        alternatives = parse_conditions(source.where)
        chosen = np.any([np.all([_holds(each, features, path) for each in part], 0) for part in alternatives], 0)
        if not chosen.any():
            raise OverflightError(f"Nothing in {path.name} that is on the map passes the filter {source.where}.")
        features = features.where(chosen)
    fitting = np.isin(shapely.get_dimensions(features.shapes), allowed)
    if len(fitting) and not fitting.any():
        hint = "; give its points or lines a buffer width" if dimensions[0] == 2 else ""
        raise OverflightError(f"The layer {layer} of {path.name} has no {shape_words(dimensions)}{hint}.")
    features = features.where(fitting)
    if grows:
        features = replace(features, shapes=ground.buffered(features.shapes, source.buffer_m))
        features = features.where(~shapely.is_empty(features.shapes))
        if fitting.any() and not len(features.shapes):
            raise OverflightError(f"A buffer of {source.buffer_m:g} m leaves nothing of {path.name}.")
    features.require_overlap(path.name, grid, "map")
    return features if everything else features.where(shapely.intersects(features.shapes, grid.outline))


def texts_of(features: FeatureSet, name: str) -> list[str] | None:
    """A field or an OpenStreetMap tag, whatever its letter case. A missing value is empty."""
    fields = {name_key(key): values for key, values in features.fields.items()}
    if (values := features.fields.get(name, fields.get(name_key(name)))) is not None:
        return [as_text(value) for value in values.tolist()]
    if _OTHER_TAGS not in fields:
        return None
    tag = re.compile(rf'(?:^|,)"{re.escape(name)}"=>"((?:[^"\\]|\\.)*)"', re.IGNORECASE)
    return [found[1] if (found := tag.search(tags or "")) else "" for tags in fields[_OTHER_TAGS]]


def _holds(condition: Condition, features: FeatureSet, path: Path) -> Any:
    name = "+".join(condition.names)
    texts = texts_of(features, name)
    if texts is None:
        known = f"its fields are {listed(list(features.fields))}" if features.fields else "it has none at all"
        raise OverflightError(f"{path.name} has no field '{name}' to filter by; {known}.")
    return condition.holds_for_texts(texts)
