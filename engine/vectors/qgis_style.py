"""The style with which QGIS opens a layer: a colour and a label for each class."""

from xml.etree.ElementTree import Element, SubElement, tostring

from ..maps.legend import Legend


def categorised_style(legend: Legend) -> str:
    root = Element("qgis", version="3.22", styleCategories="Symbology")
    renderer = SubElement(root, "renderer-v2", type="categorizedSymbol", attr="class_id")
    categories, symbols = SubElement(renderer, "categories"), SubElement(renderer, "symbols")
    for number, each in enumerate(legend):
        SubElement(categories, "category", value=str(each.value), label=each.name, symbol=str(number), render="true")
        symbol = SubElement(symbols, "symbol", type="fill", name=str(number), alpha="1")
        options = SubElement(SubElement(symbol, "layer", {"class": "SimpleFill", "enabled": "1"}), "Option", type="Map")
        colour = ",".join(map(str, (*each.rgb, 255)))
        for name, value in {"color": colour, "outline_color": colour, "outline_width": "0"}.items():
            SubElement(options, "Option", type="QString", name=name, value=value)
    return tostring(root, encoding="unicode")
