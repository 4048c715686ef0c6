"""The errors that Overflight raises on purpose."""


class OverflightError(Exception):
    """A problem that the user can act on. The message is one sentence, fit to show as it is."""


class Cancelled(OverflightError):
    """The user stopped a job."""

    def __init__(self) -> None:
        super().__init__("Cancelled.")
