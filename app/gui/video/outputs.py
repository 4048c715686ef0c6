"""What is made from all of the footage: the fused map, exports, and scores against truth masks."""

from contextlib import closing
from pathlib import Path

from PySide6.QtWidgets import QWidget

from ....engine.analysis.scores import Scores, percent
from ....engine.maps.manifest import ImageEntry
from ....engine.units import counted
from ....engine.video.amending import Amendments
from ....engine.video.fusion import Fusion
from ....engine.video.project_fusion import fuse_into_project
from ....engine.video.steady import separate_masks
from ....engine.video.truth import FrameTruth
from ..dialogs import files
from ..dialogs.messages import show_text
from ..jobs import Job
from ..workspace import Workspace
from .pictures import model_classes
from .place_dialog import PlaceDialog, without_options
from .player import Player
from .recording import Recording

_TRACK_FORMATS = {".gpkg": "GeoPackage", ".shp": "Shapefile", ".geojson": "GeoJSON", ".csv": "CSV"}


class Outputs:
    def __init__(self, window: QWidget, workspace: Workspace, recording: Recording, player: Player) -> None:
        self._window, self._workspace, self._recording, self._player = window, workspace, recording, player
        self._fusing: Job | None = None

    def place(self) -> None:
        self._player.pause()
        if self._recording.flight:
            PlaceDialog(self._window, self._workspace.jobs, self._recording, self._player.index, self._fuse).open()

    def export_video(self) -> None:
        self._export("Export the overlay video", "overlay", {".mp4": "MP4 video"})

    def export_shares(self) -> None:
        self._export("Export the class shares", "shares", {".csv": "CSV", ".xlsx": "Excel workbook"})

    def export_masks(self) -> None:
        self._export("Export masks to a new folder", "masks", {"": "New folder"})

    def export_track(self) -> None:
        flight = self._recording.flight
        if flight and (chosen := self._choose("Export the track", "track", _TRACK_FORMATS)):

            def work(_: Job) -> None:
                from ....engine.video.track import write_track

                write_track(flight.telemetry, flight.footage.files, [chosen[0]], overwrite=chosen[1])

            wrote = f"Wrote {chosen[0]}, with {counted(len(flight.telemetry.fixes), 'point')}."
            self._workspace.jobs.start("Exporting", work, lambda _: self._workspace.notice.emit(wrote)).writes = True

    def score(self) -> None:
        """The model's own masks are scored, without what was painted."""
        recording, reel = self._recording, self._recording.reel
        folder = files.choose_folder(self._window, "A folder of truth masks")
        if reel is None or folder is None:
            return
        networks, amend = self._player.networks(), Amendments(model_classes(self._workspace))
        painted = set(reel.amendments(self._workspace.model).paintings)

        def work(job: Job) -> tuple[FrameTruth, Scores]:
            truth = FrameTruth(folder, reel.footage, range(len(reel.footage)))
            with closing(separate_masks(reel.footage, sorted(truth.masks), networks())) as masks:
                for done, mask in enumerate(masks, 1):
                    truth.add(amend(mask), amend.classes.legend)
                    job.progress(done / len(truth.masks))
            return truth, truth.scores()

        def done(found: tuple[FrameTruth, Scores]) -> None:
            truth, scores = found
            if recording.reel is reel:
                recording.truth = truth
                recording.change(truth=str(folder))
                self._player.seek(self._player.index if self._player.index in truth.masks else min(truth.masks))
            lines = [f"mIoU {percent(scores.miou)} over {counted(len(truth.masks), 'frame')}", ""]
            lines += [f"{name}: {percent(each.iou)}" for name, each in scores.classes.items()]
            if both := len(painted & truth.masks.keys()):
                lines += ["", f"You corrected {both} of them, so a model that learnt from that is flattered here."]
            show_text(self._window, "\n".join(lines))

        self._workspace.jobs.start("Scoring frames", work, done)

    def _fuse(self) -> None:
        workspace, reel, flight = self._workspace, self._recording.reel, self._recording.flight
        if reel is None or flight is None:
            return
        networks, amendments, span = self._player.networks(), reel.amendments(workspace.model), reel.span
        self._recording.change()

        def work(job: Job) -> tuple[ImageEntry, list[str]]:
            fusion = Fusion(flight, span, also=list(amendments.paintings))
            return fuse_into_project(reel, fusion, networks(), amendments, job.progress), fusion.notes

        def done(found: tuple[ImageEntry, list[str]]) -> None:
            images = workspace.project.manifest.images
            images.append(found[0])
            workspace.show_image(len(images) - 1)
            workspace.save()
            self._recording.load_backdrop()
            left_out = [note for note in found[1] if note not in flight.assumed]
            advice = "This map is approximate. Right-click a place to see it in the footage."
            workspace.notice.emit(without_options(" ".join([advice, *left_out, *reel.footage.notes])))

        if self._fusing:
            self._fusing.cancel()
        self._fusing = workspace.jobs.start("Fusing frames", work, done)

    def _export(self, title: str, kind: str, formats: dict[str, str]) -> None:
        workspace, reel, flight = self._workspace, self._recording.reel, self._recording.flight
        if reel is None or not (chosen := self._choose(title, kind, formats)):
            return
        model, footage, settings, span = workspace.model, reel.footage, reel.settings, reel.span
        networks, amendments = self._player.networks(), reel.amendments(model)

        def work(job: Job) -> str:
            # Imported here so that the window starts without FFmpeg.
            from ....engine.video.job import VideoJob, VideoOptions

            telemetry = Path(settings.telemetry) if flight and settings.telemetry else None
            options = VideoOptions(
                telemetry, settings.placement, footage.seconds(span.start), footage.seconds(span.stop)
            )
            planned = VideoJob(footage, model, [chosen[0]], options, overwrite=chosen[1])
            frames = planned.run(networks().runtime, job.progress, amendments).frames
            return " ".join([f"Wrote {chosen[0]}, with {counted(frames, 'frame')}.", *footage.notes])

        workspace.jobs.start("Exporting", work, workspace.notice.emit).writes = True

    def _choose(self, title: str, kind: str, formats: dict[str, str]) -> tuple[Path, bool] | None:
        """The path, and whether the file dialog has asked about replacing that very file."""
        assert self._recording.reel is not None
        self._player.pause()
        usual, stem = next(iter(formats)), Path(self._recording.reel.footage.name).stem.replace(".", "-")
        kinds = ";;".join(f"{name} (*{ending})" for ending, name in formats.items())
        path = files.choose_new(self._window, title, kinds, f"{stem}-{kind}{usual}")
        if path is None:
            return None
        if not usual:
            return path, False
        return (path, True) if path.suffix.lower() in formats else (Path(f"{path}{usual}"), False)
