"""The bundled models on real imagery, which is not in the repository."""

import pytest

import overflight
from overflight.engine.models.catalogue import open_model


@pytest.mark.parametrize(("name", "data"), [("land-cover", "openearthmap"), ("flood", "floodnet"), ("street", "uavid")])
def test_a_model_scores_what_its_card_says(real_data, name, data):
    assert overflight.evaluate(name, real_data / data).miou == pytest.approx(
        open_model(name).card.scores.miou, abs=0.005
    )


def test_buildings_on_banepa_score_what_the_manual_says(real_data):
    folder = real_data / "banepa"
    area = folder / "labelled_area.gpkg"
    overflight.segment(folder / "orthophoto.tif", "map.tif", aoi=area)
    scores = overflight.evaluate("map.tif", folder / "buildings.gpkg", aoi=area, class_name="building")
    assert scores.classes["building"].iou == pytest.approx(0.659, abs=0.01) and scores.classes["tree"].iou is None
