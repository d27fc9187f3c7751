"""What a stand-in for the Hugging Face Hub holds: repositories with git's history, and large files apart."""

import hashlib
import itertools
from dataclasses import dataclass, field
from functools import cached_property

LARGE_SUFFIXES = (".parquet", ".mp4", ".gif", ".png")
_numbers = itertools.count()


class Refusal(Exception):
    def __init__(self, status, message, code=None):
        self.status, self.message, self.code = status, message, code


@dataclass(frozen=True)
class File:
    content: bytes
    is_large: bool = False

    @cached_property
    def sha256(self):
        return hashlib.sha256(self.content).hexdigest()

    @cached_property
    def in_git(self):
        pointer = "version https://git-lfs.github.com/spec/v1\n"
        pointer += f"oid sha256:{self.sha256}\nsize {len(self.content)}\n"
        return pointer.encode() if self.is_large else self.content

    @cached_property
    def git_id(self):
        return hashlib.sha1(b"blob %d\0" % len(self.in_git) + self.in_git).hexdigest()

    @property
    def etag(self):
        return self.sha256 if self.is_large else self.git_id


@dataclass
class Repo:
    private: bool = False
    commits: dict = field(default_factory=dict)  # each one's files, by name
    branches: dict = field(default_factory=dict)
    tags: dict = field(default_factory=dict)
    large: dict = field(default_factory=dict)  # uploaded contents, by SHA-256

    def __post_init__(self):
        if not self.commits:
            lines = "".join(f"*{suffix} filter=lfs diff=lfs merge=lfs -text\n" for suffix in LARGE_SUFFIXES)
            self.advance("main", {".gitattributes": File(lines.encode())})

    def copy(self):
        return Repo(self.private, *map(dict, (self.commits, self.branches, self.tags, self.large)))

    def resolve(self, revision):
        """A tag hides a branch of its name, as in git."""
        commit = self.tags.get(revision) or self.branches.get(revision) or revision
        if commit not in self.commits:
            raise Refusal(404, f"Invalid rev id: {revision}", "RevisionNotFound")
        return commit

    def files(self, revision):
        return self.commits[self.resolve(revision)]

    def contents(self, revision="main"):
        return {name: file.content for name, file in self.files(revision).items() if name != ".gitattributes"}

    def advance(self, branch, files):
        commit = hashlib.sha1(b"%d" % next(_numbers)).hexdigest()
        self.commits[commit], self.branches[branch] = files, commit
        return commit

    def edit(self, changes, branch="main"):
        """Somebody else's commit. None deletes."""
        files = self.files(branch) | {
            name: None if content is None else File(content, name.endswith(LARGE_SUFFIXES))
            for name, content in changes.items()
        }
        self.large |= {file.sha256: file.content for file in files.values() if file and file.is_large}
        self.advance(branch, {name: file for name, file in files.items() if file})

    def entries(self, revision):
        """Files and folders, as the Hub's API describes them."""
        found = {}
        for name, file in sorted(self.files(revision).items()):
            for folder in itertools.accumulate(name.split("/")[:-1], lambda a, b: f"{a}/{b}"):
                found[folder] = {"type": "directory", "path": folder, "oid": "0" * 40, "size": 0}
            found[name] = {"type": "file", "path": name, "oid": file.git_id, "size": len(file.content)}
            if file.is_large:
                found[name]["lfs"] = {
                    "oid": file.sha256,
                    "size": len(file.content),
                    "pointerSize": len(file.in_git),
                }
        return found
