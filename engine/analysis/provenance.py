"""What a report says about the model behind a map."""

from collections.abc import Mapping

import msgspec

from ..errors import OverflightError
from ..maps.source import MODEL_CARD
from ..models.card import Card, parse_card
from ..models.catalogue import bundled_names, open_model

_TITLES = {"Terms": "Model terms", "Data": "Training data", "Where it fails": "Where it fails", "mIoU": "Its mIoU"}


def card_tag(card: Card) -> dict[str, str]:
    """Without its lineage, whose hashes of training ground are no business of a map's readers."""
    return {MODEL_CARD: msgspec.json.encode(msgspec.structs.replace(card, lineage=None)).decode()}


def model_terms(tags: Mapping[str, str]) -> list[tuple[str, str]]:
    label = tags.get("MODEL")
    if label is None:
        return [("Model", "The map does not record how it was made.")]
    scale = f", run at {tags['WORKING_RESOLUTION_CM']} cm a pixel" if "WORKING_RESOLUTION_CM" in tags else ""
    card = _card(tags, label)
    facts = [(_TITLES[title], text) for title, text in card.facts if title in _TITLES] if card else []
    origin = f". {card.purpose}" if card and card.purpose and card.scores is None else ""
    return [("Model", label + scale + origin), *(facts or [("Model terms", "The map does not record them.")])]


def _card(tags: Mapping[str, str], label: str) -> Card | None:
    """The one stored with the map, else that of the bundled model of this name."""
    name = label.removesuffix(" (non-commercial)")
    try:
        if MODEL_CARD in tags:
            return parse_card(tags[MODEL_CARD].encode(), "The map")
        return open_model(name).card if name in bundled_names() else None
    except (OverflightError, ValueError):
        return None
