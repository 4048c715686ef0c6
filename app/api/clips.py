"""Video in the Python API."""


def video() -> None: ...


def track() -> None: ...
