"""The errors that Overflight raises on purpose."""


class OverflightError(Exception):
    """A problem that the user can act on. The message is one sentence, fit to show as it is."""


class Cancelled(OverflightError):
    """The user stopped a job."""

    def __init__(self) -> None:
        super().__init__("Cancelled.")


def sentence(error: BaseException) -> str:
    """What to tell the user about one of our errors, or about one of the system's."""
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    if isinstance(error, FileNotFoundError) and error.filename:
        return f"{error.filename} is not there; it may have been moved or deleted, or its disk removed."
    return f"Could not use {error.filename or 'a file'}: {error.strerror}."
