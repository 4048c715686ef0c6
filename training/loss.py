"""The training loss."""

import torch
from torch import Tensor
from torch.nn import functional


def segmentation_loss(logits: Tensor, targets: Tensor, exact: Tensor, *, dice: float) -> Tensor:
    """Cross-entropy, plus ``dice`` times a soft Dice loss, which counts a rare class as much as a common one.

    Where a pixel is not ``exact``, its targets mark a set of classes, and the set's total probability is raised.
    An empty set is an ignored pixel.
    """
    logits = functional.interpolate(logits.float().contiguous(), size=targets.shape[2:], mode="bilinear")
    log_probabilities = logits.log_softmax(1)
    probabilities = log_probabilities.exp()
    exact = exact[:, None]
    with torch.no_grad():
        # Cross-entropy against this has the gradient of minus the log of the set's probability.
        within_set = targets * (probabilities + 1e-12)
        wanted = torch.where(exact, targets, within_set / within_set.sum(1, keepdim=True).clamp_min(1e-20))
    loss = -(wanted * log_probabilities).sum() / wanted.sum().clamp_min(1)
    if dice:
        truth, predicted = targets * exact, probabilities * exact
        # Written with the L1 distance so that it is least where the prediction equals a soft target.
        distance = (truth - predicted).abs().sum((0, 2, 3))
        true_area = truth.sum((0, 2, 3))
        present = true_area > 4
        per_class = distance / (true_area + predicted.sum((0, 2, 3)) + 1)
        loss = loss + dice * (per_class * present).sum() / present.sum().clamp_min(1)
    return loss
