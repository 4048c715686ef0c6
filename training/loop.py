"""The one training loop."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from time import monotonic
from typing import TypeVar

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor

from ..engine.errors import OverflightError
from ..engine.networks.network import Network
from ..engine.networks.precision import mixed_precision
from .appearance import CHANNELS, MEAN, appearance
from .checkpoint import Checkpoint, Point
from .crops import Pool, draw_batch
from .loss import segmentation_loss
from .recipe import Recipe

_POINTS = 25
_MOST_STEPS_BETWEEN_SAVES = 250
_LEAST_SECONDS_BETWEEN_SAVES = 60
_AVERAGE_EVERY = 8

Weights = dict[str, Tensor]
Result = TypeVar("Result")


class Trainer:
    """Trains ``network`` in place. With a checkpoint in ``folder``, it goes on from there."""

    def __init__(self, network: Network, pools: Sequence[Pool], recipe: Recipe, folder: Path, device: str) -> None:
        self._network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.pools, self._recipe, self._device = pools, recipe, device
        self._path = folder / "checkpoint.safetensors"
        self._frozen = [network.encoder] if network.frozen_encoder else []
        try:
            self._frozen += [network.get_submodule(name) for name in recipe.frozen]
        except AttributeError as error:
            raise OverflightError(f"The recipe freezes a layer that does not exist: {error}.") from error
        for module in self._frozen:
            module.requires_grad_(False)
        norms = [each for each in network.modules() if isinstance(each, torch.nn.BatchNorm2d)]
        self._unchanging = [*self._frozen, *norms * recipe.frozen_statistics]
        if recipe.appearance:
            # The last normalisation makes the features, and its bias would take long to get there.
            torch.nn.init.constant_(norms[-1].bias[:CHANNELS], MEAN)
        self._precision = mixed_precision(device)
        self._scaler = torch.GradScaler(device, enabled=self._precision == torch.float16)
        self._optimiser = self._make_optimiser()
        self._encoded: list[list[Tensor]] = []
        self._live = {
            name: tensor
            for name, tensor in network.state_dict().items()
            if tensor.is_floating_point() and not (network.frozen_encoder and name.startswith("encoder."))
        }
        self._state = Checkpoint(tensors={"average": _copy(self._live)})
        if self._path.exists():
            try:
                self._resume()
            except (SafetensorError, ValueError, LookupError, TypeError, RuntimeError) as error:
                raise OverflightError(f"{self._path} is damaged or another run's; delete it to start anew.") from error
        self._done, self._seconds = self._state.step, self.curve[-1].seconds if self.curve else 0
        self._saved_at = self._seconds

    @property
    def curve(self) -> list[Point]:
        return self._state.curve

    @property
    def share(self) -> float:
        """How much of the run is done: of its steps, or of its minutes if those go faster."""
        minutes = self._recipe.minutes
        return min(1, max(self._done / self._recipe.steps, self._seconds / (60 * minutes) if minutes else 0))

    def steps(self, validate: Callable[[Network], float] | None = None) -> Iterator[float]:
        """Trains as it is iterated, and yields each step's loss."""
        interval = min(math.ceil(self._recipe.steps / _POINTS), _MOST_STEPS_BETWEEN_SAVES)
        losses, clock = [], monotonic()
        while self.share < 1:
            losses.append(self._step(self._done))
            self._done, loss = self._done + 1, float(losses[-1])
            self._seconds, clock = self._seconds + monotonic() - clock, monotonic()
            if self._done % _AVERAGE_EVERY == 0 or self.share == 1 or not self._recipe.average:
                self._update_average(self._done)
            if self._done % interval == 0 or self.share == 1:
                mean = float(torch.stack(losses).mean())
                self._record(Point(self._done, mean, validate and self.averaged(validate), self._seconds))
                losses.clear()
            yield loss

    def averaged(self, look: Callable[[Network], Result]) -> Result:
        """Look at the network as it would be if training ended now."""
        live = _copy(self._live)
        self._assign(self._state.tensors["average"])
        result = look(self._network.eval())
        self._assign(live)
        return result

    def finish(self) -> None:
        """Leaves the best weights in the network: by ``validate``'s score, or without it the last ones."""
        self._assign(self._state.tensors.get("best", self._state.tensors["average"]))
        self._network.eval()

    def _make_optimiser(self) -> torch.optim.Optimizer:
        recipe = self._recipe
        groups = []
        for in_encoder, rate in ((True, recipe.encoder_rate), (False, 1.0)):
            for decays in (True, False):
                parameters = [
                    parameter
                    for name, parameter in self._network.named_parameters()
                    if parameter.requires_grad
                    and name.startswith("encoder.") == in_encoder
                    and (parameter.ndim > 1) == decays
                ]
                groups.append({"params": parameters, "rate": rate, "weight_decay": recipe.weight_decay * decays})
        if recipe.optimiser == "sgd":
            return torch.optim.SGD(groups, momentum=0.9, nesterov=True)
        return torch.optim.AdamW(groups, fused=True)

    def _step(self, step: int) -> Tensor:
        recipe, network = self._recipe, self._network
        warm_up = min(1, (self.share + 1 / recipe.steps) / 0.03)
        rate = recipe.learning_rate * warm_up * (1 + math.cos(math.pi * self.share)) / 2
        for group in self._optimiser.param_groups:
            group["lr"] = rate * group["rate"]
        network.train()
        for module in self._unchanging:
            module.eval()
        with torch.autocast(self._device, self._precision, enabled=self._precision is not None):
            targets, exact, looks, *levels = self._replay(step) if network.frozen_encoder else self._encode(step)
            torch.manual_seed(recipe.seed + step)
            features = network.decode(levels)
            logits = network.head(features)
        loss = segmentation_loss(logits, targets.float(), exact, dice=recipe.dice)
        if recipe.appearance:
            loss = loss + recipe.appearance * (features[:, :CHANNELS].float() - looks).square().mean()
        self._optimiser.zero_grad()
        self._scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
        self._scaler.step(self._optimiser)
        self._scaler.update()
        return loss.detach()

    def _encode(self, step: int) -> list[Tensor]:
        batch = draw_batch(self.pools, self._recipe, step)
        shown = np.stack([appearance(crop) for crop in batch.pixels]) if self._recipe.appearance else batch.exact[:, :0]
        pixels, targets, exact, looks = (
            torch.from_numpy(array).to(self._device) for array in (batch.pixels, batch.targets, batch.exact, shown)
        )
        return [targets.permute(0, 3, 1, 2).contiguous(), exact, looks, *self._network.encode(pixels)]

    def _replay(self, step: int) -> list[Tensor]:
        """A frozen encoder costs far more than the rest, so after ``fresh_steps`` its results are used again."""
        recipe = self._recipe
        if recipe.fresh_steps is None:
            return self._encode(step)
        while len(self._encoded) <= min(step, recipe.fresh_steps - 1):
            parts = self._encode(len(self._encoded))
            self._encoded.append([part.bfloat16() if part.is_floating_point() else part for part in parts])
        if step < recipe.fresh_steps:
            parts = self._encoded[step]
        else:
            picks = np.random.default_rng([recipe.seed, step]).integers(recipe.fresh_steps, size=recipe.batch)
            crops = [[part[slot : slot + 1] for part in self._encoded[pick]] for slot, pick in enumerate(picks)]
            parts = [torch.cat(column) for column in zip(*crops, strict=True)]
        return [part.to(self._precision or torch.float32) if part.is_floating_point() else part for part in parts]

    def _update_average(self, done: int) -> None:
        """A running mean of the weights over about the last tenth of the steps so far."""
        share = min(1, _AVERAGE_EVERY / (0.1 * done)) if self._recipe.average else 1
        for name, average in self._state.tensors["average"].items():
            average.lerp_(self._live[name], share)

    def _record(self, point: Point) -> None:
        if not math.isfinite(point.loss):
            raise OverflightError("Training diverged; lower learning_rate in the recipe and start again.")
        state = self._state
        if point.miou is not None and all(point.miou >= (earlier.miou or 0) for earlier in state.curve):
            state.tensors["best"] = _copy(state.tensors["average"])
        state.curve.append(point)
        # Against the clock, saving must not eat the budget.
        if self._recipe.minutes and point.seconds < self._saved_at + _LEAST_SECONDS_BETWEEN_SAVES:
            return
        self._saved_at = point.seconds
        state.tensors["live"] = self._live
        state.tensors["optimiser"] = {
            f"{index}/{name}": value
            for index, values in self._optimiser.state_dict()["state"].items()
            for name, value in values.items()
        }
        state.save(self._path)

    def _resume(self) -> None:
        self._state = Checkpoint.load(self._path)
        tensors = self._state.tensors
        self._assign(tensors["live"])
        tensors["average"] = {name: tensor.to(self._device) for name, tensor in tensors["average"].items()}
        parameters = [parameter for group in self._optimiser.param_groups for parameter in group["params"]]
        saved = self._optimiser.state_dict()
        for key, value in tensors["optimiser"].items():
            index, name = key.split("/")
            # The fused optimiser walks memory in order, so its moments need their parameter's layout.
            restored = torch.empty_like(parameters[int(index)]).copy_(value) if value.ndim else value
            saved["state"].setdefault(int(index), {})[name] = restored
        self._optimiser.load_state_dict(saved)

    def _assign(self, weights: Weights) -> None:
        for name, tensor in self._live.items():
            tensor.copy_(weights[name])


def _copy(weights: Weights) -> Weights:
    return {name: tensor.clone() for name, tensor in weights.items()}
