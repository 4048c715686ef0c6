"""The card of a model that learnt from corrections."""

import numpy as np
from msgspec.structs import replace

from ...engine.models.card import Card, CardClass, Lineage, Method, Verdict
from .lesson import Lesson
from .survey import Survey


def trained_ground(card: Card) -> list[int]:
    return card.lineage.ground if card.lineage else []


def derived_card(parent: Card, name: str, method: Method, lesson: Lesson, survey: Survey, verdict: Verdict) -> Card:
    """It keeps its parent's terms and credits, but not its scores."""
    ground = np.union1d(trained_ground(parent), survey.labelled.blocks[0]).astype(int).tolist()
    origin = None if method == "New model" else parent.name
    resolution_cm = lesson.resolution_cm if any(place.layout.grid.crs for place in survey.places) else None
    return replace(
        parent,
        name=name,
        classes=[CardClass(each.name, each.colour, each.min_area_m2) for each in survey.legend],
        resolution_cm=(resolution_cm, resolution_cm) if resolution_cm else parent.resolution_cm,
        purpose=f"Imagery like that of {lesson.name}. Made by {method}{f' from {origin}' if origin else ''}.",
        data=list(dict.fromkeys([*parent.data, f"The labels of {lesson.name}."])),
        scores=None,
        lineage=Lineage(method, origin, verdict, ground),
    )
