"""Where torch computes, and in which precision."""

import torch

from ..errors import OverflightError


def torch_device(device: str) -> str:
    if device == "cuda" and not torch.cuda.is_available():
        raise OverflightError("The GPU cannot be used: torch finds no NVIDIA card, or was built without CUDA.")
    return "cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"


def mixed_precision(device: str) -> torch.dtype | None:
    """The 16-bit type that this device computes quickly, if it has one."""
    if device == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None
