"""Published backbone weights, loaded into our own modules."""

from safetensors.torch import load_file
from torch import nn

from ..downloads import download_weights
from ..errors import OverflightError


def load_published(module: nn.Module, repository: str) -> None:
    """Fill every tensor of ``module`` from the repository's file, which may hold more (a classifier, later stages)."""
    published = load_file(download_weights(repository))
    if not published.keys() >= module.state_dict().keys():
        raise OverflightError(f"The weights of {repository} do not fit this network.")
    module.load_state_dict({name: published[name] for name in module.state_dict()})
