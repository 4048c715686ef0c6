"""The errors that Overflight raises on purpose."""


class OverflightError(Exception):
    """A problem that the user can act on. The message is one sentence, fit to show as it is."""


class Cancelled(OverflightError):
    """The user stopped a job."""

    def __init__(self) -> None:
        super().__init__("Cancelled.")


class ChoiceNeeded(OverflightError):
    """The input is ambiguous, and one of ``options`` would settle it."""

    def __init__(self, message: str, options: list[str]) -> None:
        super().__init__(message)
        self.options = options
