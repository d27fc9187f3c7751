"""From a file, as any editor saved it, to clean text."""

import codecs
import re
import stat
from pathlib import Path

from blockfactory.errors import InputError

MAX_BYTES = 256 * 1024
TOO_LARGE = f"larger than {MAX_BYTES // 1024} KiB, the limit for a recipe"

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def printable(text: str) -> str:
    """Text that is safe in a one-line message."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def plain_spaces(text: str) -> str:
    """Replaces the spaces and line ends that word processors and other systems use."""
    text = re.sub("[\u00a0\u0085\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]", " ", text)
    return re.sub("\r{0,2}\n|\r", "\n", re.sub("[\u00ad\u200b\u2060\ufeff]", "", text))


def _decode_line(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", errors="replace")


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding)
    if data[:2].count(0) == 1:
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le")
    # Line by line, since a file that two editors touched can mix encodings.
    return "".join(map(_decode_line, data.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)))


def read_text(path: Path) -> str:
    """Raises an `InputError` that gives the cause alone, for the caller to say where the path came from."""
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            stored = path / "meta" / "recipe.yaml"
            hint = f"; this dataset's recipe is {printable(str(stored))}" if stored.is_file() else ""
            raise InputError(f"is a folder, not a recipe file{hint}")
        if not stat.S_ISREG(mode):
            raise InputError("is a device, pipe or socket, not a recipe file")
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"is {TOO_LARGE}")
    try:
        return _decode(data)
    except UnicodeDecodeError:
        raise InputError("is not text, or is cut short; save it as UTF-8") from None


def tidy(text: str) -> str:
    """Removes what editors and pasting add. Lines keep their numbers, and tabs that indent stay."""
    lines = []
    for line in plain_spaces(text).rstrip("\x1a").split("\n"):
        content = line.lstrip(" \t")
        indent = line[: len(line) - len(content)]
        if re.fullmatch(r"```\w* *", line):
            content = ""  # a fence that was copied with an example
        elif content.startswith("#"):
            indent = indent.replace("\t", " ")
        lines.append((indent + content.replace("\t", " ")).rstrip(" \t"))
    return "\n".join(lines)
