"""``overflight video``."""


def video() -> None:
    """Segment a video."""
