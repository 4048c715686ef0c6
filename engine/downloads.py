"""The only place that reaches the network for weights: published backbones from Hugging Face."""

from pathlib import Path
from typing import Any, Literal

from .errors import Cancelled, OverflightError
from .progress import Progress, unreported

Backbone = Literal["facebook/dinov2-base"]
"""What a model file may ask to have downloaded. A fixed choice, so that a stranger's model can fetch nothing else."""

SAM = "facebook/sam2.1-hiera-tiny"

_SIZES_MB = {"facebook/dinov2-base": 346, SAM: 156}
_BUNDLED_USERS = {"facebook/dinov2-base": "land-cover-large"}
_FILE = "model.safetensors"


def download_question(user: str, repository: str) -> str:
    return f"{user} needs {repository} ({_SIZES_MB[repository]} MB, Apache 2.0). Download it once from huggingface.co?"


def download_advice(user: str, repository: Backbone) -> str:
    """The command is ours alone: a model's name could make it do something else."""
    return f"{user} needs {repository}; fetch it once with: overflight models download {_BUNDLED_USERS[repository]}"


def downloaded_weights(repository: str) -> Path | None:
    """The repository's weights if they are on this machine already. Contacts no host."""
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(repository, _FILE)
    return Path(found) if isinstance(found, str) else None


def download_weights(repository: str, progress: Progress = unreported) -> Path:
    """The repository's weights, fetched unless they are here already."""
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Reporting(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})
            self._received, self._size = options.get("initial", 0), options.get("total")

        def update(self, n: float = 1) -> None:
            self._received += n
            progress(self._received / self._size if self._size else 0)

    try:
        return downloaded_weights(repository) or Path(hf_hub_download(repository, _FILE, tqdm_class=Reporting))
    except Cancelled:
        raise
    except Exception as error:  # The client raises its HTTP library's errors as well as its own.
        raise OverflightError(
            f"Could not download {repository} from huggingface.co; check the connection and try again."
        ) from error
