"""Recipes: everything that decides a training run, as a small TOML file."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from ..engine.errors import OverflightError
from ..engine.storage.inputs import read_text
from ..resources import FOLDER

Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0)]
Count = Annotated[int, Meta(ge=1)]
Colour = Annotated[str, Meta(pattern="^#[0-9a-fA-F]{6}$")]
Side = Annotated[int, Meta(ge=64, le=4096, multiple_of=32)]


class Augmentation(Struct, frozen=True, forbid_unknown_fields=True):
    turns: Literal["mirror", "flips", "any"] = "any"
    zoom: Annotated[float, Meta(ge=1, le=4)] = 1.25
    brightness: Share = 0.25
    colour: Share = 0.5
    blur: Share = 0.2
    mix: Share = 0
    shadows: Share = 0
    tints: dict[str, list[Colour]] = {}


class MisplacedMasks(Struct, frozen=True, forbid_unknown_fields=True):
    """Training masks that do not lie on their images as they should: those of images of one ``size``, or ``stems``."""

    covers: tuple[float, float, float, float]
    size: tuple[int, int] | None = None
    stems: list[str] = []


class Source(Struct, frozen=True, forbid_unknown_fields=True):
    """Another data set, or a folder of unlabelled images, pooled with the main one."""

    folder: str
    share: Share
    resolution_cm: Positive | None = None
    labels: dict[str, list[str]] = {}
    scenes: dict[str, list[str]] = {}
    taught: bool = False
    misplaced_masks: list[MisplacedMasks] = []


class Description(Struct, frozen=True, forbid_unknown_fields=True):
    """What goes onto the model's card besides the measurements."""

    purpose: str = ""
    data: list[str] = []
    licence: str = "The terms of its training data apply."
    non_commercial: bool = False
    weaknesses: str = ""
    colours: dict[str, Colour] = {}
    min_area_m2: dict[str, float] = {}
    unscored: list[str] = []


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    network: str = "gla-unet"
    options: dict[str, bool | str] = {}
    pretrained: bool | Literal["timm/resnet18.tv_in1k"] = True
    frozen: list[str] = []
    frozen_statistics: bool = False

    resolution_cm: tuple[Positive, Positive] | None = None
    frame_px: Annotated[int, Meta(ge=32, le=16384)] | None = None
    tile_px: Side = 1088

    steps: Count = 1500
    epochs: Count | None = None
    minutes: Positive | None = None
    batch: Annotated[int, Meta(ge=2, le=1024)] = 8
    crop_px: Side = 256
    optimiser: Literal["adamw", "sgd"] = "adamw"
    learning_rate: Positive = 2e-3
    encoder_rate: Positive = 0.4
    weight_decay: Share = 0.02
    dice: Annotated[float, Meta(ge=0)] = 1.0
    appearance: Annotated[float, Meta(ge=0)] = 0
    balance: Share = 0.5
    average: bool = True
    fresh_steps: Count | None = None
    holdout: Annotated[float, Meta(ge=0, le=0.5)] = 0.1
    seed: Annotated[int, Meta(ge=0)] = 0

    augmentation: Augmentation = Augmentation()
    teacher: str | None = None
    misplaced_masks: list[MisplacedMasks] = []
    sources: list[Source] = []
    card: Description = Description()

    def overridden(self, *, network: str | None, steps: int | None, seed: int | None) -> "Recipe":
        """With each value that is not None in place of the recipe's own."""
        recipe = self if seed is None else replace(self, seed=seed)
        if network and network != self.network:
            recipe = replace(recipe, network=network, options={}, frozen=[], pretrained=bool(self.pretrained))
        return replace(recipe, steps=steps, epochs=None) if steps else recipe


def recipe_names() -> list[str]:
    return sorted(path.stem for path in (FOLDER / "recipes").glob("*.toml"))


def load_recipe(name: str | Path) -> Recipe:
    """A bundled recipe by name, or a recipe file."""
    path = FOLDER / "recipes" / f"{name}.toml" if str(name) in recipe_names() else Path(name)
    if not path.is_file():
        raise OverflightError(f"There is no recipe '{name}'; give a file or one of {', '.join(recipe_names())}.")
    try:
        return msgspec.convert(tomllib.loads(read_text(path, 1, "a recipe")), Recipe)
    except (RecursionError, ValueError, msgspec.ValidationError) as error:
        raise OverflightError(f"The recipe {path.name} cannot be used: {error}.") from error
