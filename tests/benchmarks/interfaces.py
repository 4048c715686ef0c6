"""Each feature through the command line, the API and the window, on a small and a large input. Linux only.

xvfb-run python tests/benchmarks/interfaces.py DATA WORK_FOLDER [small] [large] [--only WORD,WORD]

A command is timed as a whole process. A call of the API is timed inside one script, and the window from the click.
"""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from interface_inputs import FORMATS, SIZES, write_inputs
from measuring import OVERFLIGHT, run

LAYERS = {"zones": "zones.gpkg", "buildings": "buildings.gpkg", "roads": "roads.gpkg"}
BEFORE = {"before": "truth.tif"}
OUT = {"overwrite": True}
FEATURES = {
    **{f"Segment, {title}": ("segment", [name], "map.tif", {}) for title, name in FORMATS.items()},
    "Segment a folder of 256² images": ("segment", ["folder"], "maps", {}),
    "Export polygons": ("export", ["map.tif"], "map.gpkg", {}),
    "Score": ("evaluate", ["map.tif", "truth.tif"], None, {}),
    "Areas, with zones": ("analyze areas", ["map.tif"], "areas.ofresult", {"zones": "zones.gpkg"}),
    "Change": ("analyze change", ["truth.tif", "map.tif"], "change.ofresult", {}),
    "Flood": ("analyze flood", ["map.tif"], "flood.ofresult", BEFORE | LAYERS),
    "Damage": ("analyze damage", ["map.tif"], "damage.ofresult", BEFORE | {"buildings": "buildings.gpkg"}),
    "Accuracy: the sample": ("analyze sample", ["map.tif"], "points.csv", {}),
    "Accuracy: the statement": ("analyze accuracy", ["map.tif", "points.gpkg"], "accuracy.ofresult", {}),
    "Report": ("analyze report", ["flood.ofresult"], "report.html", {}),
    "Learn from dabs": ("learn", ["image.tif", "dabs.gpkg"], "learnt.ofmodel", {}),
    "Video to a table": ("video", ["street.mp4"], "shares.csv", {"model": "street"}),
    "Video to a map": ("video", ["flight.mp4"], "fused.tif", {"fov": 72}),
    "Open a project (and export its polygons)": ("export", ["site.overflight"], "site.gpkg", {}),
}


def through_commands(titles):
    for title in titles:
        command, inputs, output, options = FEATURES[title]
        flags = [word for name, value in options.items() for word in (f"--{name}", value)]
        yield title, run(*OVERFLIGHT, *command.split(), *inputs, *flags, *["-o", output, "--overwrite"] * bool(output))


def through_the_api(titles):
    import overflight

    for title in titles:
        command, inputs, output, options = FEATURES[title]
        function = getattr(overflight.analyze if " " in command else overflight, command.split()[-1])
        start = perf_counter()
        inputs = [overflight.analyze.load(*inputs)] if title == "Report" else inputs
        function(*inputs, *[output] * bool(output), **options, **OUT if output else {})
        yield title, (perf_counter() - start,)


def in_a_process(interface, titles):
    with TemporaryDirectory() as home:
        command = [sys.executable, __file__, "--inside", interface, *titles]
        done = subprocess.run(command, env=os.environ | {"OVERFLIGHT_HOME": home}, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def main(data, work, sizes, only):
    titles = [title for title in FEATURES if any(word in title for word in only.split(","))]
    for size in sizes or SIZES:
        folder = work / f"interfaces-{size}"
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_inputs, data, folder, *SIZES[size]).result()
        os.chdir(folder)
        window = in_a_process("window", titles)
        commands, api = dict(through_commands(titles)), in_a_process("api", titles)
        print(f"\n| {size} | Command (s) | GB | API (s) | Window (s) | Longest stall (ms) |\n|---|---|---|---|---|---|")
        for title in titles:
            cells = [f"{each:.2f}" for each in (*commands[title], *api[title], window[title][1])]
            print(f"| {title} | {' | '.join(cells)} | {window[title][0]:.0f} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "--inside":
        from interface_window import through_the_window

        print(json.dumps(dict({"api": through_the_api, "window": through_the_window}[sys.argv[2]](sys.argv[3:]))))
    else:
        parser = argparse.ArgumentParser(description=__doc__)
        parser.add_argument("data", type=Path)
        parser.add_argument("work", type=Path)
        parser.add_argument("sizes", nargs="*")
        parser.add_argument("--only", default="")
        given = parser.parse_args()
        main(given.data.absolute(), given.work.absolute(), given.sizes, given.only)
