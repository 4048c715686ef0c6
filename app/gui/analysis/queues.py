"""What there is to step through: zones for their land use, buildings for their grade, points for their class."""

import numpy as np
import shapely

from ....engine.analysis.conclusions import GRADES, decided_listing
from ....engine.analysis.land_use import UNCLASSIFIED
from ....engine.analysis.result import GREY, NOT_OBSERVED
from ....engine.analysis.sample import OTHER, UNSURE
from .analyses import Analyses
from .review import KEYS, Choice, Queue


def _keyed(colours: dict[str, str]) -> list[Choice]:
    return [Choice(KEYS[at : at + 1], name, name, colour) for at, (name, colour) in enumerate(colours.items())]


def land_use_queue(analyses: Analyses, by_rule: list[str]) -> Queue:
    """``by_rule`` are the land uses that the rules name, whether or not a zone has them."""
    result = analyses.results["areas"]
    zones = decided_listing(result)
    assert zones is not None and zones.shapes is not None

    def choices() -> list[Choice]:
        assert zones.style is not None
        uses = dict.fromkeys(by_rule, GREY) | zones.style.colours
        named = {use: colour for use, colour in uses.items() if use not in (NOT_OBSERVED, UNCLASSIFIED)}
        return [*_keyed(named), Choice("U", "as the rules say", "")]

    def describe(row: int) -> str:
        name, by_hand = zones.text(zones.naming, row), zones.text("override", row)
        return f"Zone {name}: {zones.text('rule_land_use', row)} by the rules" + f"; {by_hand} by you" * bool(by_hand)

    hint = "Click a zone, then press the key of its land use. Hold Space to pan; Esc ends."
    answer = lambda row, value: analyses.decide("areas", row, value)  # noqa: E731
    return Queue(zones.shapes, result.thumbnail.shift, choices, describe, answer, hint, free_text="Another land use")


def grade_queue(analyses: Analyses) -> tuple[Queue, int]:
    """Also the first building that has no grade yet."""
    result = analyses.results["damage"]
    buildings = result.listing("buildings")
    assert buildings.shapes is not None

    def describe(row: int) -> str:
        lost, grade = buildings.text("lost_pct", row), buildings.text("grade", row)
        found = f"{lost}% lost" if lost else "too little of it was seen"
        said = f"Your grade: {grade}" if grade else f"Suggested: {buildings.text('suggested_grade', row)}"
        return f"Building {row + 1:,} of {len(buildings):,}: {found}.\n{said}."

    queue = Queue(
        buildings.shapes,
        result.thumbnail.shift,
        lambda: [*_keyed(GRADES | {NOT_OBSERVED: GREY}), Choice("U", "no grade yet", "")],
        describe,
        lambda row, value: analyses.decide("damage", row, value),
        "Enter confirms the grade, and a number key changes it. Backspace goes back; Esc ends.",
        lambda row: buildings.text("status", row),
    )
    return queue, int(np.argmin(buildings.columns["grade"].astype(bool)))


def label_queue(analyses: Analyses) -> tuple[Queue, int]:
    """Also the first point that has no label yet."""
    sample = analyses.sample
    assert sample is not None

    def describe(row: int) -> str:
        said = f"You said: {sample.labels[row]}." if sample.labels[row] else "What is at the very middle?"
        return f"Point {row + 1:,} of {len(sample.labels):,}. {said}"

    queue = Queue(
        shapely.points(sample.x, sample.y),
        (0, 0),
        lambda: [
            *_keyed(dict(sample.classes)),
            Choice("O", "none of these", OTHER),
            Choice("U", "cannot tell", UNSURE),
        ],
        describe,
        analyses.label,
        "Press the key of the true class. Enter skips and Backspace goes back. Esc ends; every label is saved.",
        blind=True,
    )
    return queue, sample.labels.index("") if "" in sample.labels else 0
