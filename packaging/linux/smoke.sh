#!/usr/bin/env bash
# Usage: smoke.sh ARCHIVE FOLDER
# Unpacks a bundle into a new folder and does a whole job with it: no Python on PATH, and another one's settings around.
set -euo pipefail
archive=$(realpath "$1") job=$(realpath "$(dirname "$0")/../../tests/smoke/window_job.py")
mkdir "$2"
cd "$2"
mkdir "My programs" path
tar -xf "$archive" -C "My programs"
bundle="$PWD/My programs/overflight"
ln -s "$bundle/overflight" "$(command -v readlink)" path
alone=(env PATH="$PWD/path" HOME="$PWD" PYTHONHOME=/nowhere PYTHONPATH=/nowhere)

overflight() { "${alone[@]}" PROJ_DATA=/nowhere PROJ_LIB=/nowhere GDAL_DATA=/nowhere overflight "$@"; }
overflight demo demo
xvfb-run --auto-servernum -s "-screen 0 1600x900x24" \
  "${alone[@]}" QT_QPA_PLATFORM=xcb "$bundle/runtime/bin/python" -I "$job"
overflight video clip.mp4 --model street -o overlay.mp4
overflight segment demo/synthetic-village.tif --scheduler local -o cluster.tif
# Fine-tuning is what needs torch.
overflight learn demo/synthetic-village.tif demo/synthetic-village-truth.tif --thorough --minutes 0.1 -o tuned.ofmodel
XDG_DATA_HOME=$PWD/share "$bundle/add-to-menu"
echo "The bundle works. Its screenshots are in $PWD."
