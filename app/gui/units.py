"""The window writes numbers as reports do."""

from ...engine.units import area_text, counted, duration_text, length_text

__all__ = ["area_text", "counted", "duration_text", "length_text"]
