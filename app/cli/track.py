"""``overflight track``."""


def track() -> None:
    """Write a flight track as points."""
