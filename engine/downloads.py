"""The only place that reaches the network for weights: published backbones from Hugging Face."""

from pathlib import Path
from typing import Literal

from .errors import OverflightError

Backbone = Literal["facebook/dinov2-base"]
"""What a model file may ask to have downloaded. A fixed choice, so that a stranger's model can fetch nothing else."""

_FILE = "model.safetensors"


def download_question(model: str, backbone: Backbone) -> str:
    return f"{model} needs its backbone, {backbone} (346 MB, Apache 2.0). Download it once from huggingface.co?"


def downloaded_weights(repository: str) -> Path | None:
    """The repository's weights if they are on this machine already. Contacts no host."""
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(repository, _FILE)
    return Path(found) if isinstance(found, str) else None


def download_weights(repository: str) -> Path:
    """The repository's weights, fetched unless they are here already."""
    from huggingface_hub import hf_hub_download

    try:
        return downloaded_weights(repository) or Path(hf_hub_download(repository, _FILE))
    except Exception as error:  # The client raises its HTTP library's errors as well as its own.
        raise OverflightError(
            f"Could not download {repository} from huggingface.co; check the connection and try again."
        ) from error
