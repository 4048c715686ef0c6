"""Opening a project makes the window read many files by itself. None of them leads it to a host."""

from pathlib import Path

from listener import listening
from tampering import PROJECT, copy_released, edit_manifest


def test_the_window_opens_what_is_local_and_asks_no_host(gui, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    copy_released()
    with listening(tmp_path_factory.mktemp("served")) as server:
        Path("far.tif").write_text(f"<GDAL_WMTS><GetCapabilitiesUrl>{server.url}</GetCapabilitiesUrl></GDAL_WMTS>")
        Path("far.gml").write_text(f"<OGRWFSDataSource><URL>{server.url}</URL></OGRWFSDataSource>")
        far = ["far.tif", "far.gml", f"/vsicurl/{server.url}/a.tif", f"{server.url}/a.geojson"]
        first = {"path": "stripes.tif", "id": "a30935a5846d", "references": far, "truth": {"path": "far.gml"}}
        edit_manifest(images=[first, *({"path": path} for path in far)], model=f"{server.url}/a.onnx", folder="")
        gui.open(PROJECT)
        assert gui.class_at((40, 20)) == "solar panel"
        for index in range(1, 5):
            gui.workspace.show_image(index)
            gui.settle()
            assert gui.workspace.sheet is None
        assert server.requests() == [] and any("web service" in str(each) for each in gui.problems)
