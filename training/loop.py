"""The one training loop."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..engine.errors import OverflightError
from ..engine.networks.network import Network
from .checkpoint import Checkpoint, Point
from .crops import Pool, draw_batch
from .loss import segmentation_loss
from .recipe import Recipe

_POINTS = 25
_MOST_STEPS_BETWEEN_SAVES = 250
_AVERAGE_EVERY = 8

Weights = dict[str, Tensor]


class Trainer:
    """Trains ``network`` in place. With a checkpoint in ``folder``, it goes on from there."""

    def __init__(self, network: Network, pools: Sequence[Pool], recipe: Recipe, folder: Path, device: str) -> None:
        self._network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._pools, self._recipe, self._device = pools, recipe, device
        self._path = folder / "checkpoint.safetensors"
        self._frozen = [network.encoder] if network.frozen_encoder else []
        try:
            self._frozen += [network.get_submodule(name) for name in recipe.frozen]
        except AttributeError as error:
            raise OverflightError(f"The recipe freezes a layer that does not exist: {error}.") from error
        for module in self._frozen:
            module.requires_grad_(False)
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
            self._resume()

    @property
    def curve(self) -> list[Point]:
        return self._state.curve

    def run(self, on_step: Callable[[int], None], validate: Callable[[Network], float] | None = None) -> None:
        """Leaves the best weights in the network: by ``validate``'s score, or without it the last ones."""
        steps = self._recipe.steps
        interval = min(math.ceil(steps / _POINTS), _MOST_STEPS_BETWEEN_SAVES)
        losses = []
        for step in range(self._state.step, steps):
            losses.append(self._step(step))
            done = step + 1
            if done % _AVERAGE_EVERY == 0 or done == steps or not self._recipe.average:
                self._update_average(done)
            if done % interval == 0 or done == steps:
                self._record(Point(done, float(torch.stack(losses).mean()), validate and self._score(validate)))
                losses.clear()
            on_step(done)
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
        warm_up = min(1, (step + 1) / (0.03 * recipe.steps))
        rate = recipe.learning_rate * warm_up * (1 + math.cos(math.pi * step / recipe.steps)) / 2
        for group in self._optimiser.param_groups:
            group["lr"] = rate * group["rate"]
        network.train()
        for module in self._frozen:
            module.eval()
        with torch.autocast(self._device, self._precision, enabled=self._precision is not None):
            targets, exact, *levels = self._replay(step) if network.frozen_encoder else self._encode(step)
            torch.manual_seed(recipe.seed + step)
            logits = network.head(network.decode(levels))
        loss = segmentation_loss(logits, targets.float(), exact, dice=recipe.dice)
        self._optimiser.zero_grad()
        self._scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
        self._scaler.step(self._optimiser)
        self._scaler.update()
        return loss.detach()

    def _encode(self, step: int) -> list[Tensor]:
        batch = draw_batch(self._pools, self._recipe, step)
        pixels, targets, exact = (
            torch.from_numpy(array).to(self._device) for array in (batch.pixels, batch.targets, batch.exact)
        )
        return [targets.permute(0, 3, 1, 2).contiguous(), exact, *self._network.encode(pixels)]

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

    def _score(self, validate: Callable[[Network], float]) -> float:
        live = _copy(self._live)
        self._assign(self._state.tensors["average"])
        score = validate(self._network.eval())
        self._assign(live)
        return score

    def _record(self, point: Point) -> None:
        if not math.isfinite(point.loss):
            raise OverflightError("Training diverged; lower learning_rate in the recipe and start again.")
        state = self._state
        if point.miou is not None and all(point.miou >= (earlier.miou or 0) for earlier in state.curve):
            state.tensors["best"] = _copy(state.tensors["average"])
        state.curve.append(point)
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


def mixed_precision(device: str) -> torch.dtype | None:
    """The 16-bit type that this device computes quickly, if it has one."""
    if device == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None
