"""A whole training run: from a data set and a recipe to a model file with its card filled in."""

import hashlib
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from math import ceil
from pathlib import Path

import msgspec
import numpy as np
import torch
from msgspec.structs import replace as amended

from ..engine.errors import OverflightError
from ..engine.maps.legend import default_colour
from ..engine.models.card import Card, CardClass, CardScores
from ..engine.models.catalogue import open_model
from ..engine.models.model import Tiling
from ..engine.models.ofmodel import OfModel, check_model_output
from ..engine.networks.catalogue import build_network
from ..engine.networks.network import Network
from ..engine.networks.precision import mixed_precision, torch_device
from ..engine.progress import Progress, stage, unreported
from ..engine.runtimes.choice import Device, open_runtime
from ..engine.runtimes.torch_runtime import TorchRuntime
from ..engine.storage.outputs import check_output, scratch_beside, staged
from .crops import Pool
from .curves import draw_curves
from .datasets import DataSet, Example, hold_out, realigned
from .evaluation import compare_model
from .loop import Trainer
from .packing import pack, plain_crops
from .recipe import Description, Recipe
from .scenes import make_pools
from .teaching import Teacher

Stages = Callable[[str], Progress]
"""Called with the title of each stage as it starts; gives that stage's ``Progress``."""


def curves_path(model: Path) -> Path:
    return model.with_suffix(".curves.png")


def train(
    data: DataSet,
    recipe: Recipe,
    output: Path,
    *,
    device: Device = "auto",
    overwrite: bool = False,
    checkpoints: Path | None = None,
    stages: Stages = lambda title: unreported,
) -> Card:
    """The same call goes on where a killed one stopped. Checkpoints are deleted at the end unless a folder is given.

    ``data.val`` is only scored, once, for the card. The best checkpoint is picked on a part of ``data.train``.
    """
    teachers = [Path(recipe.teacher)] if recipe.teacher else []
    check_model_output(output, overwrite=overwrite, inputs=teachers)
    check_output(curves_path(output), overwrite=overwrite)
    if not data.train:
        raise OverflightError(f"{data.name} has no training images.")
    folder = checkpoints or output.with_suffix(".training")
    with _claimed(folder, data, recipe):
        card = _train(data, recipe, output, folder, device, overwrite, stages)
    if checkpoints is None:
        shutil.rmtree(folder)
    return card


def _train(
    data: DataSet,
    recipe: Recipe,
    output: Path,
    folder: Path,
    device: Device,
    overwrite: bool,
    stages: Stages,
) -> Card:
    where = torch_device(device)
    torch.manual_seed(recipe.seed)
    network = build_network(recipe.network, len(data.legend), recipe.options)
    if recipe.pretrained:
        network.load_pretrained(None if recipe.pretrained is True else recipe.pretrained)
    examples, held_out = hold_out(realigned(data.train, recipe.misplaced_masks), recipe.holdout)
    teacher = Teacher(open_model(recipe.teacher), data.legend, folder, device) if recipe.teacher else None
    pools = make_pools(data, examples, recipe, teacher)
    _read_all(pools, stages("Reading and labelling" if teacher else "Reading"))
    recipe = _fitted(recipe, pools[0])
    card = _describe(output.stem, data, recipe, network)

    def validate(candidate: Network) -> float:
        runtime = TorchRuntime(candidate, mixed_precision(where))
        comparison = compare_model(card, Tiling.of(card), runtime, held_out, (data.name, data.legend))
        return comparison.scores(unscored=card.unscored).miou or 0

    trainer = Trainer(network, pools, recipe, folder, where)
    progress = stages(f"Training on the {'GPU' if where == 'cuda' else 'CPU'}")
    for _ in trainer.steps(validate if held_out else None):
        progress(trainer.share)
    trainer.finish()

    progress = stages("Quantising and scoring")
    scored = (data.val, f"{data.name}/val") if data.val else (held_out, f"{data.name}, held out to pick the checkpoint")
    with staged(output, overwrite=overwrite) as draft, scratch_beside(draft) as scratch:
        contents = pack(network, card, plain_crops(pools, recipe), scratch)
        if scored[0]:
            contents.write(draft)
            card = amended(card, scores=_score(OfModel(draft), data, *scored, stage(progress, 0.3, 1)))
        replace(contents, card=card).write(draft)
        draw_curves(trainer.curve, curves_path(draft))
    return card


@contextmanager
def _claimed(folder: Path, data: DataSet, recipe: Recipe) -> Iterator[None]:
    """A checkpoint must not be continued with other settings or other data. A run that saved none leaves no folder."""
    files = sorted({(example.image.name, example.image.stat().st_size) for example in data.train})
    facts = (amended(recipe, card=Description()), data.legend.names, len(data.train), files)
    fingerprint, path = hashlib.sha256(msgspec.json.encode(facts)).hexdigest(), folder / "run.sha256"
    made = not folder.exists()

    def holds_work() -> bool:
        return any(each != path and not each.name.startswith(".") for each in folder.glob("*"))

    if not (path.exists() and path.read_text(encoding="utf-8") == fingerprint) and holds_work():
        raise OverflightError(f"{folder} holds another run's files; delete it to start afresh, or choose another name.")
    with staged(path, overwrite=True) as draft:
        draft.write_text(fingerprint, encoding="utf-8")
    try:
        yield
    except BaseException:
        if made and not holds_work():
            with suppress(OSError):
                path.unlink()
                folder.rmdir()
        raise


def _read_all(pools: list[Pool], progress: Progress) -> None:
    scenes = [load for pool in pools for load in pool.scenes]
    for done, load in enumerate(scenes, 1):
        load()
        progress(done / len(scenes))
    if not all(pool.counts.any() for pool in pools):
        raise OverflightError("The masks of a data set label none of its pixels, or only one class is defined.")


def _fitted(recipe: Recipe, pool: Pool) -> Recipe:
    """Fill in what a recipe may leave to the data: the resolutions to work at, and the steps of its epochs."""
    sample = [load() for load in pool.scenes[:: ceil(len(pool.scenes) / 100)]]
    if recipe.resolution_cm is None and all(scene.resolution_cm for scene in sample):
        finest, coarsest = np.percentile([scene.resolution_cm or 0 for scene in sample], [10, 90])
        recipe = amended(recipe, resolution_cm=(float(f"{finest:.3g}"), float(f"{coarsest:.3g}")))
    if recipe.epochs:
        crops = len(pool.scenes) * np.mean([max(1, scene.labels.size / recipe.crop_px**2) for scene in sample])
        recipe = amended(recipe, steps=ceil(recipe.epochs * crops / recipe.batch))
    return recipe


def _describe(name: str, data: DataSet, recipe: Recipe, network: Network) -> Card:
    text = recipe.card
    return Card(
        name=name,
        network=recipe.network,
        options=recipe.options,
        backbone_download=network.backbone_download,
        classes=[
            CardClass(name, text.colours.get(name, default_colour(position, name)), text.min_area_m2.get(name))
            for position, name in enumerate(data.legend.names)
        ],
        resolution_cm=recipe.resolution_cm,
        frame_px=recipe.frame_px,
        tile_px=recipe.tile_px,
        purpose=text.purpose,
        data=text.data or [f"{data.name}: {len(data.train)} training images"],
        licence=text.licence,
        non_commercial=text.non_commercial,
        weaknesses=text.weaknesses,
        unscored=text.unscored,
    )


def _score(model: OfModel, data: DataSet, examples: list[Example], title: str, progress: Progress) -> CardScores:
    runtime = open_runtime(model, "cpu")
    comparison = compare_model(model.card, model.tiling, runtime, examples, (data.name, data.legend), progress=progress)
    scores = comparison.scores(unscored=model.card.unscored)
    return CardScores(title, runtime.name, scores.miou, {name: each.iou for name, each in scores.classes.items()})
