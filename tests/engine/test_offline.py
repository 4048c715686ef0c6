"""No file makes GDAL or FFmpeg contact a host. Only a URL that the user typed does."""

import json
import sys
import zipfile
from pathlib import Path
from uuid import uuid4

import numpy as np
import pytest
import rasterio
from listener import listening
from toys import COLOURS, NAMES, patchwork, pixel_box, read_band, write_polygons, write_raster

import overflight

TRUTH = patchwork(64, 64, 16)


@pytest.fixture(scope="module")
def running_server(tmp_path_factory):
    with listening(tmp_path_factory.mktemp("served")) as server:
        yield server


@pytest.fixture
def server(running_server, monkeypatch):
    """Exempt from proxies, so that looking through the files has to do all the work."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    running_server.requests()
    return running_server


@pytest.fixture
def url(server):
    """A new one each time, because GDAL remembers answers."""
    return f"{server.url}/{uuid4().hex}/far.tif"


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def zipped(name, member, text):
    with zipfile.ZipFile(name, "w") as archive:
        archive.writestr(member, text)
    return name


def image(name="in.tif", **options):
    return write_raster(name, COLOURS[TRUTH], photometric="RGB", **options)


def vrt(source, side=64, more="", form='<SimpleSource><SourceFilename relativeToVRT="1">{}</SourceFilename>'):
    bands = (
        f'<VRTRasterBand dataType="Byte" band="{band}">{form.format(source)}{more}<SourceBand>{band}</SourceBand>'
        "</SimpleSource></VRTRasterBand>"
        for band in (1, 2, 3)
    )
    placed = "<SRS>EPSG:32633</SRS><GeoTransform>500000, 0.25, 0, 5000000, 0, -0.25</GeoTransform>"
    return f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}">{placed}{"".join(bands)}</VRTDataset>'


def wmts(url):
    return f"<GDAL_WMTS><GetCapabilitiesUrl>{url}</GetCapabilitiesUrl></GDAL_WMTS>"


def wms(url):
    corners = "<UpperLeftX>0</UpperLeftX><UpperLeftY>16</UpperLeftY><LowerRightX>16</LowerRightX>"
    window = f"{corners}<LowerRightY>0</LowerRightY><SizeX>64</SizeX><SizeY>64</SizeY>"
    service = f'<Service name="WMS"><ServerUrl>{url}</ServerUrl><Layers>a</Layers></Service>'
    return f"<GDAL_WMS>{service}<DataWindow>{window}</DataWindow></GDAL_WMS>"


def pam(name):
    return f'<PAMDataset><Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">{name}</MDI></Metadata></PAMDataset>'


def with_sidecar(name, text):
    made = image()
    write(name, text)
    return made


def with_overviews_at(name, file="in.tif"):
    return image(file, edit=lambda dataset: dataset.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=name))


def ers(source):
    info = "RasterInfo Begin\nCellType = Unsigned8BitInteger\nNrOfLines = 64\nNrOfCellsPerLine = 64\nNrOfBands = 3\n"
    linked = f'DataSetType = Translated\nDataFile = "{source}"'
    return f"DatasetHeader Begin\n{linked}\n{info}RasterInfo End\nDatasetHeader End\n"


RASTERS = {
    "VRT of /vsicurl/": lambda url: write("in.vrt", vrt(f"/vsicurl/{url}")),
    "VRT of a URL": lambda url: write("in.vrt", vrt(url)),
    "VRT called .tif": lambda url: write("in.tif", vrt(url)),
    "VRT of a VRT": lambda url: write("in.vrt", vrt(write("inner.vrt", vrt(url)))),
    "VRT of a service": lambda url: write("in.vrt", vrt(write("inner.tif", wms(url)))),
    "VRT of a zipped service": lambda url: write("in.vrt", vrt(f"/vsizip/{zipped('a.zip', 'b.tif', wms(url))}/b.tif")),
    "VRT of a view of a service": lambda url: write("in.vrt", vrt(f"vrt://{write('inner.tif', wms(url))}")),
    "VRT of netCDF": lambda url: write("in.vrt", vrt(f'NETCDF:"{url}":a')),
    "VRT with a service in it": lambda url: write("in.vrt", vrt(wmts(url).replace("<", "&lt;"))),
    "VRT with an attribute": lambda url: write("in.vrt", vrt(url, form='<SimpleSource sourcefilename="{}">')),
    "VRT with entities": lambda url: write("in.vrt", vrt(url.replace(":", "&#58;"))),
    "warped VRT": lambda url: write(
        "in.vrt",
        '<VRTDataset rasterXSize="64" rasterYSize="64" subClass="VRTWarpedDataset">'
        '<VRTRasterBand dataType="Byte" band="1" subClass="VRTWarpedRasterBand"/>'
        f"<GDALWarpOptions><SourceDataset>{url}</SourceDataset></GDALWarpOptions></VRTDataset>",
    ),
    "WMS": lambda url: write("in.tif", wms(url)),
    "WMTS": lambda url: write("in.png", wmts(url)),
    "WCS": lambda url: write(
        "in.jpg", f"<WCS_GDAL><ServiceURL>{url}</ServiceURL><CoverageName>a</CoverageName></WCS_GDAL>"
    ),
    "tile index": lambda url: write(
        "in.tif", f"<GDALTileIndexDataset><IndexDataset>{url}</IndexDataset></GDALTileIndexDataset>"
    ),
    "header of a service": lambda url: write("in.ers", ers(write("inner.tif", wms(url)))),
    ".ovr": lambda url: with_sidecar("in.tif.ovr", wmts(url)),
    ".OvR": lambda url: with_sidecar("IN.tif.OvR", wmts(url)),
    ".msk": lambda url: with_sidecar("in.tif.msk", wmts(url)),
    ".aux.xml": lambda url: with_sidecar("in.tif.aux.xml", pam(url)),
    ".aux.xml of a service": lambda url: with_sidecar("in.tif.aux.xml", pam(":::BASE:::" + write("a.b", wmts(url)))),
    "a TIFF's own tag": with_overviews_at,
    "VRT of such a TIFF": lambda url: write("in.vrt", vrt(with_overviews_at(url))),
}


@pytest.mark.parametrize("kind", RASTERS)
def test_a_raster_that_leads_to_a_host_is_refused_without_a_request(kind, cli, toy, server, url):
    file = RASTERS[kind](url)
    segmented = cli("segment", file, "-o", "map.tif", "--model", toy)
    exported = cli("export", file, "-o", "map.gpkg")
    assert server.requests() == []
    assert segmented.refused(str(file), "local files") and exported.refused(str(file), "local files")


def ogr_vrt(source, more=""):
    layer = f'<SrcDataSource relativeToVRT="1">{source}</SrcDataSource><SrcLayer>area</SrcLayer>{more}'
    return f'<OGRVRTDataSource><OGRVRTLayer name="area">{layer}</OGRVRTLayer></OGRVRTDataSource>'


def geojson(url):
    crs = {"type": "link", "properties": {"href": url, "type": "proj4"}}
    square = {"type": "Feature", "properties": {}, "geometry": pixel_box(0, 0, 32, 32).__geo_interface__}
    return json.dumps({"type": "FeatureCollection", "features": [square] * 200, "crs": crs})


def gml(url, schema=None):
    file = write_polygons("area.gml", [pixel_box(0, 0, 32, 32)], name=["a"])
    Path("area.xsd").unlink()
    if schema:
        write("area.xsd", schema)
    request = f"{url}?SERVICE=WFS&amp;VERSION=1.1.0&amp;REQUEST=DescribeFeatureType&amp;TYPENAME=ogr:area"
    text = file.read_text().replace("area.xsd", request).replace("ogr:FeatureCollection", "wfs:FeatureCollection")
    return write(file, text)


def wfs(url):
    return f"<OGRWFSDataSource><URL>{url}</URL></OGRWFSDataSource>"


VECTORS = {
    "VRT": lambda url: write("area.gpkg", ogr_vrt(url)),
    "VRT of /vsicurl/": lambda url: write("area.geojson", ogr_vrt(f"/vsicurl/{url}")),
    "zipped VRT": lambda url: zipped("area.zip", "area.vrt", ogr_vrt(url)),
    "WFS": lambda url: write("area.gml", wfs(url)),
    "zipped WFS": lambda url: zipped("area.zip", "area.xml", wfs(url)),
    "pipeline": lambda url: write(
        "area.json", json.dumps({"type": "gdal_streamed_alg", "command_line": f"gdal vector pipeline ! read {url}"})
    ),
    "linked CRS": lambda url: write("area.geojson", geojson(url)),
    "zipped linked CRS": lambda url: zipped("area.zip", "area.geojson", geojson(url)),
    "included schema": lambda url: gml(
        url, f'<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema"><xs:include schemaLocation="{url}"/></xs:schema>'
    ),
}


@pytest.mark.parametrize("kind", VECTORS)
def test_a_layer_that_leads_to_a_host_is_refused_without_a_request(kind, cli, toy, server, url):
    file = VECTORS[kind](url)
    outcome = cli("segment", image(), "-o", "map.tif", "--model", toy, "--aoi", file)
    assert server.requests() == []
    assert outcome.refused(str(file), "local files")


def test_gml_from_a_service_opens_without_its_schema(toy, server, url):
    overflight.segment(image(), "map.tif", model=toy, aoi=gml(url))
    assert server.requests() == [] and (read_band("map.tif") != 255).sum() == 32 * 32


def test_a_workbook_that_is_a_service_makes_no_request(cli, server, url):
    write_raster("map.tif", TRUTH, names=NAMES)
    outcome = cli("analyze", "accuracy", "map.tif", write("points.xlsx", wfs(url)))
    assert server.requests() == [] and outcome.refused("points.xlsx")


@pytest.mark.parametrize(
    "text", ["#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}.ts\n#EXT-X-ENDLIST\n", "ffconcat version 1.0\nfile {}\n"]
)
def test_a_playlist_is_no_video(text, cli, toy, server, url):
    outcome = cli("video", write("clip.mp4", text.format(url)), "-o", "shares.csv", "--model", toy)
    assert server.requests() == [] and outcome.refused("clip.mp4")


@pytest.mark.parametrize("kind", ["VRT of /vsicurl/", "VRT of a URL", "VRT of a service", ".ovr", "linked CRS"])
def test_gdal_has_no_way_out_even_for_a_link_that_was_overlooked(kind, cli, toy, server, url, monkeypatch):
    monkeypatch.delenv("no_proxy")
    monkeypatch.delenv("NO_PROXY", raising=False)
    monkeypatch.setattr("overflight.engine.storage.links.Links.check", lambda _: None)
    inputs = [RASTERS[kind](url)] if kind in RASTERS else [image(), "--aoi", VECTORS[kind](url)]
    cli("segment", *inputs, "-o", "map.tif", "--model", toy)
    assert server.requests() == []


@pytest.mark.parametrize(
    "more",
    [
        "<SrcSQL>VACUUM INTO 'written'</SrcSQL>",
        "<OpenOptions><OOI key='PRELUDE_STATEMENTS'>VACUUM INTO 'written'</OOI></OpenOptions>",
    ],
)
def test_a_vrt_runs_no_sql(more, cli, toy):
    layer = write("area.json", ogr_vrt(write_polygons("area.gpkg", [pixel_box(0, 0, 32, 32)]), more))
    outcome = cli("segment", image(), "-o", "map.tif", "--model", toy, "--aoi", layer)
    assert not Path("written").exists() and outcome.refused("area.json")


def test_a_vrt_runs_no_python_even_where_the_environment_allows_it(cli, toy, monkeypatch):
    monkeypatch.setenv("GDAL_VRT_ENABLE_PYTHON", "YES")
    code = "<PixelFunctionCode>def f(*a, **k): open('ran', 'w')</PixelFunctionCode>"
    function = f"<PixelFunctionType>f</PixelFunctionType><PixelFunctionLanguage>Python</PixelFunctionLanguage>{code}"
    text = vrt(image()).replace('band="1">', f'band="1" subClass="VRTDerivedRasterBand">{function}')
    outcome = cli("segment", write("in.vrt", text), "-o", "map.tif", "--model", toy)
    assert not Path("ran").exists() and outcome.refused("in.vrt")


def test_local_vrts_and_sidecars_keep_working(toy):
    with rasterio.Env(TIFF_USE_OVR=True), rasterio.open(image("sheets/Ñandú (1).tif"), "r+") as dataset:
        dataset.build_overviews([2])
    Path("sheets/Ñandú (1).tif.msk").touch()
    with zipfile.ZipFile("sheets.zip", "w") as archive:
        archive.write(image(), "in.tif")
    inner = write("sheets/inner.vrt", vrt("Ñandú (1).tif"))
    noted = '<Metadata><MDI key="SOURCE_FILE">https://example.org/a.tif</MDI></Metadata><SRS>'
    options = '<OpenOptions><OOI key="NUM_THREADS">1</OOI></OpenOptions>'
    sources = [inner, Path("in.tif").absolute(), "/vsizip/sheets.zip/in.tif", "GTIFF_DIR:1:in.tif", "vrt://in.tif"]
    sources += [image("at_12:30.tif")] if sys.platform != "win32" else []
    for source in sources:
        file = write("all.vrt", vrt(source, more=options).replace("<SRS>", noted))
        overflight.segment(file, "map.tif", model=toy, overwrite=True)
        assert np.array_equal(read_band("map.tif"), TRUTH), source
    layer = write("area.json", ogr_vrt(write_polygons("area.gpkg", [pixel_box(0, 0, 32, 32)])))
    overflight.segment(write("in.ers", ers("in.tif")), "map.tif", model=toy, overwrite=True)
    overflight.segment("in.tif", "map.tif", model=toy, aoi=layer, overwrite=True)
    assert (read_band("map.tif") != 255).sum() == 32 * 32


@pytest.mark.parametrize("at, value", [(6, 235), (9, 8), (43, 255)], ids=["version", "encoding", "offset"])
def test_a_damaged_archive_gets_a_sentence(at, value, cli, toy):
    content = bytearray(Path(zipped("area.zip", "x.shp", "")).read_bytes().replace(b"x.shp", b"\x80.shp"))
    content[content.index(b"PK\1\2") + at] = value
    Path("area.zip").write_bytes(content)
    assert cli("segment", image(), "-o", "map.tif", "--model", toy, "--aoi", "area.zip").refused("area.zip")


@pytest.mark.parametrize("form", [r"\\{}\share\a.tif", "//{}/share/a.tif", r"\\?\UNC\{}\share\a.tif"])
def test_a_vrt_leads_to_no_server_that_the_user_has_not_used(form, cli, toy):
    file = write("in.vrt", vrt(form.format("127.0.0.1")))
    assert cli("segment", file, "-o", "map.tif", "--model", toy).refused("the server 127.0.0.1")


def asked_only_for(url, server):
    """Newer releases of GDAL also look for a table of attributes under the file's own name."""
    return {(server.url + each).removesuffix(".vat.dbf") for each in server.requests()} == {url}


def test_a_url_that_the_user_typed_is_read(toy, server, url):
    image(server.folder / "far.tif")
    overflight.segment(image(), "near.tif", model=toy)
    overflight.segment(url, "map.tif", model=toy)
    assert np.array_equal(read_band("map.tif"), TRUTH) and asked_only_for(url, server)


def test_the_file_at_a_url_leads_to_no_other(cli, toy, server, url):
    with_overviews_at(f"{server.url}/other.tif", server.folder / "far.tif")
    outcome = cli("segment", url, "-o", "map.tif", "--model", toy)
    assert asked_only_for(url, server) and outcome.refused("far.tif", "overviews")
