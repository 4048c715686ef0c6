"""The style with which QGIS opens a layer: a colour and a label for each value of a field."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

# For points, lines and polygons: the symbol, its layer, the option that takes the colour, and the others.
_SYMBOLS = (
    ("marker", "SimpleMarker", ["color"], {"size": "2.4"}),
    ("line", "SimpleLine", ["line_color"], {"line_width": "0.8"}),
    ("fill", "SimpleFill", ["color", "outline_color"], {"outline_width": "0"}),
)


def categorised_style(field: str, entries: Sequence[tuple[str, str, str]], dimension: int = 2) -> str:
    """Each entry is a value, its label and its colour."""
    kind, layer, coloured, others = _SYMBOLS[dimension]
    root = Element("qgis", version="3.22", styleCategories="Symbology")
    renderer = SubElement(root, "renderer-v2", type="categorizedSymbol", attr=field)
    categories, symbols = SubElement(renderer, "categories"), SubElement(renderer, "symbols")
    for number, (value, label, colour) in enumerate(entries):
        SubElement(categories, "category", value=value, label=label, symbol=str(number), render="true")
        symbol = SubElement(symbols, "symbol", type=kind, name=str(number), alpha="1")
        options = SubElement(SubElement(symbol, "layer", {"class": layer, "enabled": "1"}), "Option", type="Map")
        rgba = ",".join(map(str, (*bytes.fromhex(colour[1:]), 255)))
        for name, setting in (dict.fromkeys(coloured, rgba) | others).items():
            SubElement(options, "Option", type="QString", name=name, value=setting)
    return tostring(root, encoding="unicode")
