#!/usr/bin/env bash
# Builds the committed state as dist/overflight-VERSION-linux-ARCH.tar.zst: a Python of its own that can be moved,
# with Overflight installed in it. Needs Debian or Ubuntu, git, zstd and micromamba. Arguments are passed to pip.
set -euo pipefail
cd "$(dirname "$0")/../.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
source=$work/source bundle=$work/overflight
runtime=$bundle/runtime
python=("$runtime/bin/python" -I)
conda=(--yes --quiet --always-copy --override-channels --channel conda-forge --prefix "$runtime")

mkdir "$source"
git archive HEAD | tar -x -C "$source"
micromamba create "${conda[@]}" python=3.11 pip
# Qt needs these on X11, and desktops often lack them. libxcb itself has to be the system's, as its drivers are.
micromamba install "${conda[@]}" --no-deps xcb-util xcb-util-{cursor,image,keysyms,renderutil,wm}
"${python[@]}" -m pip install --quiet --no-compile --no-warn-script-location --only-binary :all: "$@" "${source}[dask]"
packages=$("${python[@]}" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
# Qt looks only in its own folder and the system's.
ln --symbolic --relative "$runtime"/lib/libxcb-*.so.? "$packages/PySide6/Qt/lib"

cp "$source"/packaging/linux/{overflight,add-to-menu,overflight.desktop} "$source"/{LICENSE,NOTICE.md,README.md} "$bundle"
cp "$source/resources/icon.svg" "$bundle/overflight.svg"
cp -r "$source/docs" "$bundle"
"${python[@]}" "$source/packaging/linux/notices.py" "$bundle"

# Headers and tests are of no use to a user, and the scripts in bin name the folder that they were built in.
rm -r "$runtime"/{conda-meta,include} "$packages"/torch/{include,test} "$packages"/overflight-*/direct_url.json
find "$runtime/bin" -mindepth 1 ! -name python ! -name 'python3.[0-9][0-9]' -delete
# A read-only bundle could not cache bytecode, and copying one changes the dates that bytecode is usually checked by.
"${python[@]}" -m compileall -qq -f -j 0 --invalidation-mode unchecked-hash -s "$runtime" \
  -x '/(tests?|testing|transformers/models|PySide6/scripts)/' "$(dirname "$packages")"
OVERFLIGHT_CACHE=$work/cache "$bundle/overflight" demo "$work/demo" >/dev/null

version=$("${python[@]}" -c 'from importlib.metadata import version; print(version("overflight"))')
archive=dist/overflight-$version-linux-$(uname -m).tar.zst
mkdir -p dist
tar --create --zstd --owner 0 --group 0 --file "$archive" -C "$work" overflight
echo "Wrote $archive"
