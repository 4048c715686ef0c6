"""Training, on toy data and from random weights, so that nothing is downloaded."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from msgspec.structs import replace
from toys import COLOURS, NAMES, patchwork, pixel_box, read_band, toy_data_set, write_polygons, write_raster

import overflight
from overflight.engine.models.catalogue import open_model
from overflight.engine.runtimes.choice import cpu_back_end, open_runtime
from overflight.engine.runtimes.gpu.runtime import GpuRuntime
from overflight.engine.runtimes.onnx_runtime import OnnxRuntime
from overflight.training.checkpoint import Checkpoint
from overflight.training.datasets import open_folder
from overflight.training.loss import segmentation_loss
from overflight.training.recipe import Augmentation, Recipe, Source, load_recipe, recipe_names
from overflight.training.run import train

QUICK = Recipe(
    pretrained=False,
    steps=30,
    batch=4,
    crop_px=64,
    learning_rate=5e-3,
    holdout=0,
    average=False,
    augmentation=Augmentation(colour=0, blur=0),
)
QUICK_FILE = "pretrained = false\nsteps = 30\nbatch = 4\ncrop_px = 64\nlearning_rate = 5e-3\n"

VARIANTS = [
    *(("gla-unet", {"glam": glam, "slfm": slfm}) for glam in (True, False) for slfm in (True, False)),
    *(("fem-deeplab", {"attention": block}) for block in ("fem", "ca", "se", "mspa")),
    *(
        ("fem-deeplab", {"msfa": msfa, "aspp_a": aspp_a})
        for msfa, aspp_a in ((True, False), (False, True), (False, False))
    ),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return toy_data_set(tmp_path_factory.mktemp("toy-set"))


@pytest.mark.parametrize(("network", "options"), VARIANTS, ids=str)
def test_each_variant_learns_exports_and_agrees_on_each_runtime(folder, network, options):
    card = train(open_folder(folder), replace(QUICK, network=network, options=options), Path("m.ofmodel"))
    assert card.scores.miou > 0.75
    model, picture = open_model("m.ofmodel"), COLOURS[patchwork(128, 160, 32)]
    reference = GpuRuntime(model, "cpu", torch.float32)(picture)
    assert np.abs(OnnxRuntime(model.graph_file("float"))(picture) - reference).max() < 1e-2
    fast = [cpu_back_end()(model.graph_file("float")), open_runtime(model, "cpu")]
    if model.probe.int8_error is not None:
        fast.append(OnnxRuntime(model.graph_file("int8"), int8=True))
    for runtime in fast:
        assert np.mean(runtime(picture).argmax(0) == reference.argmax(0)) > 0.98, runtime.name


def test_the_command_writes_a_model_with_its_card_and_curves_and_evaluate_agrees(cli, folder):
    Path("quick.toml").write_text(QUICK_FILE, encoding="utf-8-sig")
    assert cli("train", folder, "-o", "mine.ofmodel", "--recipe", "quick.toml").status == 0
    assert sorted(path.name for path in Path().iterdir()) == ["mine.curves.png", "mine.ofmodel", "quick.toml"]
    card = open_model("mine.ofmodel").card
    assert (card.name, card.legend.names, card.resolution_cm) == ("mine", NAMES, (25, 25))
    assert json.loads(cli("evaluate", "mine.ofmodel", folder, "--json").out)["miou"] == pytest.approx(card.scores.miou)
    assert cli("train", folder, "-o", "mine.ofmodel", "--recipe", "quick.toml").refused("--overwrite")


def test_a_stopped_run_resumes_to_the_weights_of_an_unbroken_one(folder):
    data, recipe = open_folder(folder), replace(QUICK, steps=8, holdout=0.2, average=True)
    train(data, recipe, Path("whole.ofmodel"), checkpoints=Path("kept"))
    seen = []

    def stages(title):
        def report(share):
            if title.startswith("Training"):
                seen.append(share)
                if len(seen) == 5:
                    raise overflight.Cancelled

        return report

    with pytest.raises(overflight.Cancelled):
        train(data, recipe, Path("broken.ofmodel"), stages=stages)
    with pytest.raises(overflight.OverflightError, match="another run"):
        train(data, replace(recipe, seed=1), Path("broken.ofmodel"))
    train(data, recipe, Path("broken.ofmodel"), stages=stages)
    assert seen == [step / 8 for step in range(1, 9)]
    whole, resumed = (open_model(name).weights() for name in ("whole.ofmodel", "broken.ofmodel"))
    assert all(np.array_equal(whole[name], resumed[name]) for name in whole)

    kept = Checkpoint.load(Path("kept/checkpoint.safetensors"))
    assert all(point.miou is not None for point in kept.curve)
    assert np.array_equal(kept.tensors["best"]["head.weight"].numpy(), whole["head.weight"])


def test_an_image_with_polygons_of_one_class(cli):
    classes = np.zeros((512, 512), np.uint8)
    corners = [(x, y) for x in range(20, 480, 96) for y in range(20, 480, 96)]
    for x, y in corners:
        classes[y : y + 48, x : x + 48] = 1
    image = write_raster("site.tif", COLOURS[classes])
    labels = write_polygons("roofs.gpkg", [pixel_box(x, y, x + 48, y + 48) for x, y in corners])
    Path("quick.toml").write_text(QUICK_FILE)
    assert (
        cli("train", image, "--labels", labels, "--class", "roof", "--recipe", "quick.toml", "-o", "m.ofmodel").status
        == 0
    )
    assert open_model("m.ofmodel").card.legend.names == ["roof", "not roof"]
    overflight.segment(image, "map.tif", model="m.ofmodel")
    assert overflight.evaluate("map.tif", labels, class_name="roof").miou > 0.75


def test_a_teacher_teaches_a_class_that_no_label_shows(toy):
    folder = toy_data_set("set")
    for mask in folder.glob("train/masks/*.png"):
        labels = read_band(mask)
        write_raster(mask, np.where(labels == 2, 255, labels).astype(np.uint8), crs=None, driver="PNG")
    sources = [Source("train/images", share=0.6, taught=True)]
    card = train(open_folder(folder), replace(QUICK, teacher=str(toy), sources=sources), Path("m.ofmodel"))
    assert card.scores.iou["blue"] > 0.7


def test_a_set_of_classes_raises_its_total_probability_and_ignored_pixels_nothing():
    logits = torch.randn(1, 4, 1, 2, generator=torch.Generator().manual_seed(0), requires_grad=True)
    targets = torch.tensor([[1.0, 0], [1, 0], [0, 0], [0, 0]]).view(1, 4, 1, 2)
    (gradient,) = torch.autograd.grad(
        segmentation_loss(logits, targets, torch.zeros(1, 1, 2, dtype=bool), dice=1), logits
    )
    (expected,) = torch.autograd.grad(-logits.softmax(1)[0, :2, 0, 0].sum().log(), logits)
    assert torch.allclose(gradient, expected, atol=1e-6)


def test_the_bundled_recipes_load_and_the_first_papers_is_as_printed():
    recipes = {name: load_recipe(name) for name in recipe_names()}
    assert {"land-cover", "land-cover-large", "flood", "street", "fem-deeplab-paper"} <= recipes.keys()
    paper = recipes["gla-unet-paper"]
    assert (paper.learning_rate, paper.batch, paper.epochs, paper.crop_px, paper.dice) == (6e-4, 8, 40, 1024, 0)


def test_mistakes_in_a_recipe_or_a_data_set_are_named(cli, folder):
    for text, word in (
        ("stesp = 3", "stesp"),
        ("batch = 0", "batch"),
        ("steps =", "line 1"),
        ('network = "x"', "gla-unet"),
    ):
        Path("r.toml").write_text(text + "\n")
        assert cli("train", folder, "-o", "m.ofmodel", "--recipe", "r.toml").refused(word)
    assert cli("train", ".", "-o", "m.ofmodel").refused("classes.json", "UAVid")
    (toy_data_set("set") / "train/masks/2.png").unlink()
    assert cli("train", "set", "-o", "m.ofmodel").refused("2.tif", "no mask")
