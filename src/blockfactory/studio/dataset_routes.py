"""The routes of the studio's view of datasets and reports."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from blockfactory.errors import InputError
from blockfactory.studio import reports
from blockfactory.studio.browsing import Browser, browse
from blockfactory.studio.endpoints import report_response, route
from blockfactory.studio.folders import Folders, kind_of
from blockfactory.studio.versions import unchanged, version_of


class Named(BaseModel):
    """A request about one dataset or report, by its path. It is refused if that has another `version`."""

    name: str = ""
    version: str | None = None


class Filter(Named):
    """A request for one page of a dataset's episodes. An empty field matches all."""

    source: str = ""
    entry: str = ""
    skill: str = ""
    region: str = ""
    words: str = Field("", max_length=200)
    page: int | None = Field(None, ge=0)  # by default the one that has `episode`
    episode: int | None = None


class EpisodeRequest(Named):
    """A request about one episode, by its index."""

    episode: int


class Strip(EpisodeRequest):
    """A request for `count` frames of one camera, from frame `first` on."""

    camera: str
    first: int = 0
    count: int = Field(1, ge=1)


class Several(Named):
    """A request about one or more, whose `name` has a path on each line."""

    shared: bool = False  # evaluations are ranked on the problems that all have

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.name.split("\n")))


class VideoRequest(Named):
    """A request for a failure's video, by the path that its evaluation lists."""

    video: str


def dataset_routes(folders: Folders) -> list[Route]:
    """The read-only routes for browsing datasets, evaluations and reports."""

    @contextmanager
    def browsing(asked: Named) -> Iterator[Browser]:
        with unchanged([folder := folders.path(asked.name)], asked.version):
            if not folder.exists():
                raise InputError(f"{asked.name[:200]} is not there. It may have been moved or removed.")
            if kind_of(folder) != "dataset":
                raise InputError(f"{asked.name[:200]} is not a LeRobot dataset")
            yield browse(folder)

    def paths(asked: Several) -> list[Path]:
        return list(map(folders.path, asked.names))

    def report_of(asked: Several) -> reports.Report:
        with unchanged(paths(asked), asked.version):
            return reports.report_of(folders, asked.names, asked.shared)

    def listed() -> dict[str, list[str]]:
        return {
            kind: list(map(folders.name_of, paths))
            for kind, paths in folders.search().items()
            if kind != "recipe"
        }

    def version(asked: Several) -> str:
        return version_of(paths(asked))

    def overview(asked: Named) -> dict[str, Any]:
        with browsing(asked) as browser:
            return browser.overview()

    def episodes(asked: Filter) -> dict[str, Any]:
        equal = asked.model_dump(include={"source", "entry", "skill", "region"})
        with browsing(asked) as browser:
            return browser.episodes(equal, asked.words, asked.page, asked.episode)

    def episode(asked: EpisodeRequest) -> dict[str, Any]:
        with browsing(asked) as browser:
            return browser.episode(asked.episode)

    def strip(asked: Strip) -> Response:
        with browsing(asked) as browser:
            picture = browser.strip(asked.episode, asked.camera, asked.first, asked.count)
        return Response(picture, media_type="image/jpeg")

    def report(asked: Several) -> Response:
        return report_response(report_of(asked).page)

    def about_report(asked: Several) -> dict[str, Any]:
        found = report_of(asked)
        return {"left_out": found.left_out, "failures": found.failures, "failed": found.failed}

    def video(asked: VideoRequest) -> Response:
        with unchanged([folders.path(asked.name)], asked.version):
            return FileResponse(
                reports.failure_video(folders, asked.name, asked.video), media_type="video/mp4"
            )

    return [
        route("GET", "datasets", listed),
        route("GET", "datasets/version", version),
        route("GET", "dataset", overview),
        route("GET", "dataset/episodes", episodes),
        route("GET", "dataset/episode", episode),
        route("GET", "dataset/strip", strip),
        route("GET", "report", report),
        route("GET", "report/about", about_report),
        route("GET", "report/video", video),
    ]
