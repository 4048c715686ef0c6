"""Numbers as people read them."""

from math import ceil


def area_text(area: float, *, on_ground: bool = True) -> str:
    if not on_ground:
        return f"{area / 1e6:,.2f} Mpx" if area >= 1e5 else f"{area:,.0f} px"
    if area >= 1e7:
        return f"{area / 1e6:,.1f} km²"
    return f"{area / 1e4:,.2f} ha" if area >= 1e3 else f"{area:,.{int(0 < area < 100)}f} m²"


def length_text(length: float, *, on_ground: bool = True) -> str:
    if not on_ground:
        return f"{length:,.0f} px"
    if length < 1:
        return f"{100 * length:.3g} cm" if length else "0 m"
    return f"{length / 1000:.4g} km" if length >= 1000 else f"{length:.4g} m"


def duration_text(seconds: float) -> str:
    if seconds < 90:
        return f"{ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
