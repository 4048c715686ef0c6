from pathlib import Path

from overflight.engine.maps.project import Project


def test_a_model_inside_the_project_follows_a_copy_and_a_move():
    with Project.create(Path("first"), [Path("image.tif")]) as project:
        (project.folder / "models").mkdir()
        (project.folder / "models/mine.ofmodel").touch()
        project.manifest.model = str(project.folder / "models/mine.ofmodel")
        project.save()
    project.copy_to(Path("copy"))
    Path("first/models/mine.ofmodel").write_text("changed since")
    with Project(Path("copy")) as copy:
        assert Path(copy.manifest.model) == copy.folder / "models/mine.ofmodel"
    with Project(Path("first").rename("moved")) as moved:
        assert Path(moved.manifest.model) == moved.folder / "models/mine.ofmodel"
