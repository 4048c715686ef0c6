"""The published layouts, as small imitations."""

from pathlib import Path

import numpy as np
import pytest
from toys import toy_data_set, write_raster

from overflight.training.datasets import open_folder, realigned
from overflight.training.recipe import MisplacedMasks

ADE_NAMES = "Idx\tRatio\tTrain\tVal\tName\n1\t0.1\t1\t1\twall\n2\t0.1\t1\t1\tbuilding, edifice\n"

# An image and its mask (@ is the split), the splits' names, other files, what the mask holds, and what that means.
CASES = {
    "uavid": (
        "uavid_@/seq1/Images/000100.png",
        "uavid_@/seq1/Labels/000100.png",
        "train val",
        {},
        (64, 0, 128),
        "moving car",
    ),
    "udd6": ("@/src/DJI_0421.JPG", "@/gt/DJI_0421.png", "train val", {}, (102, 102, 156), "facade"),
    "loveda": ("@/Urban/images_png/7.png", "@/Urban/masks_png/7.png", "Train Val", {}, 4, "water"),
    "floodnet": ("@/@-org-img/6279.jpg", "@/@-label-img/6279_lab.png", "train val", {}, 3, "flooded road"),
    "openearthmap": (
        "aachen/images/@.tif",
        "aachen/labels/@.tif",
        "a_1 a_2",
        {"train.txt": "a_1.tif\r\nxbd_9.tif\r\n", "val.txt": "a_2.tif\n"},
        8,
        "building",
    ),
    "voc": (
        "JPEGImages/@.jpg",
        "SegmentationClass/@.png",
        "2007_1 2007_2",
        {"ImageSets/Segmentation/train.txt": "2007_1\n", "ImageSets/Segmentation/val.txt": "2007_2\n"},
        15,
        "person",
    ),
    "ade20k": (
        "images/@/ADE_1.jpg",
        "annotations/@/ADE_1.png",
        "training validation",
        {"objectInfo150.txt": ADE_NAMES},
        2,
        "building",
    ),
    "cityscapes": (
        "leftImg8bit/@/ulm/ulm_1_leftImg8bit.png",
        "gtFine/@/ulm/ulm_1_gtFine_labelIds.png",
        "train val",
        {},
        26,
        "car",
    ),
}
DRIVERS = {"png": "PNG", "jpg": "JPEG", "tif": "GTiff"}


def labels_of(example):
    with example.open() as (imagery, read):
        return read(imagery.grid)


@pytest.mark.parametrize("name", CASES)
def test_a_published_layout_is_recognised_and_decoded(name):
    image, mask, splits, files, value, meaning = CASES[name]
    for split in splits.split():
        for template, fill in ((image, (90, 90, 90)), (mask, value)):
            array = np.full((8, 8, np.size(fill)), fill, np.uint8)
            write_raster(template.replace("@", split), array, crs=None, driver=DRIVERS[template[-3:].lower()])
    for file, text in files.items():
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        Path(file).write_text(text)
    data = open_folder(Path())
    assert len(data.train) == len(data.val) == 1 and data.train[0].image != data.val[0].image
    assert (labels_of(data.val[0]) == data.legend.position(meaning)).all()


def test_real_loveda_files(real_data):
    data = open_folder(real_data / "loveda")
    assert len(data.train) == 2 and data.legend.position("agriculture") in labels_of(data.train[0])


def test_misplaced_masks_are_put_where_the_recipe_says():
    data = open_folder(toy_data_set("set", images=2, side=64))
    given = [labels_of(example) for example in data.train]
    rules = [MisplacedMasks((0, 0, 0.5, 1), size=(64, 64)), MisplacedMasks((1, 1, 0, 0), stems=["1"])]
    squeezed, turned = map(labels_of, realigned(data.train, rules))
    assert np.array_equal(squeezed[:, :32], given[0][:, ::2]) and (squeezed[:, 32:] == 255).all()
    assert np.array_equal(turned, given[1][::-1, ::-1])
