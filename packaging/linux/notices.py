"""Lists what a bundle holds in THIRD-PARTY.md, and gathers the licences' texts. Run it with the bundle's Python."""

import json
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import Distribution, distributions
from pathlib import Path

_LICENCE_FILE = re.compile(r"(licen[cs]e|copying|notice|third.?party)(?!.*\.(pyc?|h|so|json)$)", re.IGNORECASE)
# The wheels of Qt and PyAV come without these texts.
_COMMON = [Path("/usr/share/common-licenses", name) for name in ("Apache-2.0", "GPL-2", "GPL-3", "LGPL-2.1", "LGPL-3")]
_HEAD = """\
# Other people's software in this bundle

Read [NOTICE.md](NOTICE.md) before you pass the bundle on. The texts that come with each package are in its folder under
`licences`, and those of the GNU and Apache licences are in `licences` itself.

| Package | Version | Licence | Source | Libraries inside it |
|---|---|---|---|---|
"""


@dataclass(frozen=True)
class Package:
    """``texts`` maps names in the package's folder of licences to the files."""

    name: str
    version: str
    licence: str
    source: str
    texts: dict[Path, Path]
    libraries: list[str]


def wheels() -> Iterator[Package]:
    for each in distributions():
        if each.read_text("INSTALLER") != "pip\n":
            continue
        files = [Path(file) for file in each.files or []]
        texts = {file: Path(str(each.locate_file(file))) for file in files if _LICENCE_FILE.search(file.name)}
        vendored = (file.name for file in files if file.parent.suffix == ".libs")
        libraries = sorted({re.sub(r"-[0-9a-f]{8}\b", "", name) for name in vendored})
        yield Package(each.name, each.version, _licence(each), _source(each), texts, libraries)


def conda_packages() -> Iterator[Package]:
    for record in Path(sys.prefix, "conda-meta").glob("*.json"):
        facts = json.loads(record.read_bytes())
        info = Path(facts["extracted_package_dir"], "info")
        about, folder = json.loads((info / "about.json").read_bytes()), info / "licenses"
        texts = {file.relative_to(folder): file for file in folder.rglob("*") if file.is_file()}
        source = about.get("dev_url") or about.get("home", "")
        yield Package(facts["name"], facts["version"], facts["license"], source, texts, [])


def write_notices(bundle: Path) -> None:
    packages = {package.name.lower(): package for package in (*conda_packages(), *wheels())}
    del packages["overflight"]
    rows, folder = [], bundle / "licences"
    for name, package in sorted(packages.items()):
        for inside, file in package.texts.items():
            (folder / name / inside).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / name / inside)
        cells = (package.name, package.version, package.licence, package.source, ", ".join(package.libraries))
        rows.append(f"| {' | '.join(cells)} |\n")
    for file in _COMMON:
        shutil.copyfile(file, folder / file.name)
    (bundle / "THIRD-PARTY.md").write_text(_HEAD + "".join(rows), encoding="utf-8")


def _licence(wheel: Distribution) -> str:
    """Of the three places for it, the oldest may hold a whole text."""
    facts = wheel.metadata
    classified = [each.rpartition(" :: ")[2] for each in facts.get_all("Classifier", []) if each.startswith("License")]
    named = [*facts.get_all("License-Expression", []), *facts.get_all("License", []), ", ".join(classified)]
    return next((each for each in named if each and "\n" not in each), "see its texts")


def _source(wheel: Distribution) -> str:
    links = [each.split(", ", 1) for each in wheel.metadata.get_all("Project-URL", [])]
    code = [url for title, url in links if re.search("source|repo|code|home", title, re.IGNORECASE)]
    return next(iter([*code, *wheel.metadata.get_all("Home-page", []), *(url for _, url in links)]), "")


if __name__ == "__main__":
    write_notices(Path(sys.argv[1]))
