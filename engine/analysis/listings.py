"""Tables whose rows are the user's own features, and keep their fields."""

import re

from ..vectors.graphs import Indices
from .result import Columns, Listing, add_columns

_NAMING = ("name", r".*name.*|cell|label|title|addr.*", r"(.*[\W_])?(id|no|nr|ref|code|number)")


def listing_of(
    name: str, title: str, numbers: tuple[str, Indices], fields: Columns, figures: Columns, shown: dict[str, str]
) -> Listing:
    """A field that has the name of a figure gets ``own_`` before it. People see the field that best names a row."""
    columns = {numbers[0]: numbers[1]} | figures
    own = add_columns(columns, fields, "own")
    filled = [field for field in own if 2 * sum(value not in (None, "") for value in columns[field]) > len(numbers[1])]
    naming = [field for pattern in _NAMING for field in filled if re.fullmatch(pattern, field, re.IGNORECASE)][:1]
    first = {numbers[0]: "No."} | {field: field for field in naming}
    ordered = {key: columns[key] for key in (numbers[0], *own, *figures)}
    return Listing(name, title, ordered, first | shown if shown else {}, own_fields=own)
