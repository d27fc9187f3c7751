"""A verified dataset on disk, as the files that a release of it would hold."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from blockfactory.build.samples import of_dataset
from blockfactory.dataset.card import dataset_card
from blockfactory.dataset.features import FORMAT_VERSION, features
from blockfactory.dataset.layout import BUILD, CARD, INFO, RECIPE, existing_file
from blockfactory.dataset.manifest import parse_build, read_text
from blockfactory.dataset.old_layout import outline
from blockfactory.dataset.reader import read_recipe
from blockfactory.dataset.stored import stored_digests
from blockfactory.dataset.summary import Summary
from blockfactory.dataset.verify import verify_files
from blockfactory.errors import BlockfactoryError
from blockfactory.hub.card import own_text
from blockfactory.hub.remote import Blob
from blockfactory.render.preview import animation


@dataclass(frozen=True)
class File:
    source: Path | bytes
    size: int
    sha256: str  # as verified, so a file that changes afterwards matches nothing

    @classmethod
    def of(cls, content: bytes) -> "File":
        return cls(content, len(content), hashlib.sha256(content).hexdigest())

    def matches(self, blob: Blob | None) -> bool:
        if blob is None or blob.size != self.size:
            return False
        if blob.sha256:
            return blob.sha256 == self.sha256
        content = self.source if isinstance(self.source, bytes) else self.source.read_bytes()
        git_id = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
        return (git_id, hashlib.sha256(content).hexdigest()) == (blob.id, self.sha256)


class Local:
    def __init__(self, folder: Path) -> None:
        if faults := verify_files(folder):
            raise BlockfactoryError(
                f"{folder} failed its checks, so it was not published:\n" + "\n".join(faults)
            )
        self.folder = folder
        manifest = existing_file(folder, BUILD).read_bytes()
        self.manifest = manifest.decode("utf-8-sig")
        self.build = parse_build(self.manifest)
        self.recipe, self.info = read_recipe(folder), outline(read_text(folder, INFO), INFO)
        self.card, self.digests = read_text(folder, CARD), stored_digests(folder)
        self.files = {BUILD: File.of(manifest)}
        for name, sha256 in self.build.files.items():
            path = existing_file(folder, name)
            self.files[name] = File(path, path.stat().st_size, sha256)

    @property
    def card_is_edited(self) -> bool:
        """An earlier format's card had other words, so there is nothing to compare it with."""
        if self.build.format_version != FORMAT_VERSION:
            return False
        info = self.info
        if self.recipe.like:  # the card has our order and names for its columns
            ours = {key: each for key, each in features(self.recipe).items() if key in info.features}
            others = {key: each for key, each in info.features.items() if key not in ours}
            info = info.model_copy(update={"features": ours | others})
        card = dataset_card(self.recipe, info, Summary(self.build.yields), read_text(self.folder, RECIPE))
        return own_text(self.card) != own_text(card)

    def preview(self) -> File:
        return File.of(animation(of_dataset(self.folder, 3), self.recipe.fps))
