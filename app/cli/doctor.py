"""``overflight doctor``."""

import platform
from importlib.metadata import PackageNotFoundError, version

from typer import echo

_PACKAGES = (
    "overflight", "numpy", "rasterio", "shapely", "pyogrio", "opencv-python-headless", "openvino", "onnxruntime",
    "onnxruntime-gpu", "torch", "PySide6-Essentials",
)  # fmt: skip


def doctor() -> None:
    """Versions, the runtime that is really in use, and why not a faster one."""
    import rasterio

    from ...engine.models.catalogue import open_model
    from ...engine.runtimes.choice import has_nvidia_card, open_runtime
    from ...engine.runtimes.runtime import usable_cores
    from ...engine.storage.cache import cache_folder
    from ..gui.launch import why_no_window

    facts = {"System": f"{platform.platform()}, {usable_cores()} cores", "Python": platform.python_version()}
    for package in _PACKAGES:
        try:
            facts[package] = version(package)
        except PackageNotFoundError:
            continue
    model = open_model()
    runtime = open_runtime(model)
    facts |= {
        "GDAL": rasterio.__gdal_version__,
        "Cache": str(cache_folder("")),
        "Window": why_no_window() or "ready",
        "GPU": "an NVIDIA card is present" if has_nvidia_card() else "no NVIDIA card and driver were found",
        "Runtime": f"{runtime.name} (for {model.card.name})",
    }
    for title, text in facts.items():
        echo(f"{title:<24}{text}")
    for note in runtime.notes:
        echo(note)
