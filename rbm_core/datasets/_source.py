"""From a path to the bytes or the text in it, through any compression."""

import contextlib
import io
import math
import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import IO, TextIO

_MODULES = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "compression.zstd"}


def choose(shapes: Mapping[str, Collection[int]], key: str | None, kind: str = "array") -> str:
    """Return the name of the array, sheet or file that was asked for, or of the only one."""
    if not shapes:
        raise ValueError(f"it holds no {kind} of numbers. Save the data as one plain matrix.")
    if key is None and len(shapes) == 1:
        return next(iter(shapes))
    if key is not None and key.lstrip("/") in shapes:
        return key.lstrip("/")
    largest = sorted(shapes, key=lambda name: -math.prod(shapes[name]))[:12]
    listing = ", ".join(f"{name} {tuple(shapes[name]) or ''}".strip() for name in largest)
    problem = f"holds {len(shapes)} {kind}s" if key is None else f"has no {kind} {key!r}. It holds"
    example = f'"{largest[0]}"' if " " in largest[0] else largest[0]
    raise ValueError(
        f"it {problem}: {listing}. Choose one with --key NAME (key= in Python), such as "
        f"--key {example}"
    )


def zip_member(path: Path, key: str | None) -> str:
    """Choose a file of an archive. Folders and hidden files, such as macOS adds, do not count."""
    with zipfile.ZipFile(path) as archive:
        names = [info.filename for info in archive.infolist() if not info.is_dir()]
    shown = [name for name in names if not PurePosixPath(name).name.startswith(".")]
    return choose({name: () for name in shown if not name.startswith("__MACOSX/")}, key, "file")


@dataclass(frozen=True)
class Source:
    """A file that can be opened again and again."""

    path: Path
    encoding: str = "utf-8"
    member: str | None = None  # of a zip archive
    content: bytes | None = None  # stands in for the file

    @property
    def packed(self) -> bool:
        """Whether the file is compressed."""
        return self.member is not None or self.path.suffix.lower() in _MODULES

    @property
    def name(self) -> str:
        """The name that the file has once it is unpacked, in lower case."""
        return (self.member or (self.path.stem if self.packed else self.path.name)).lower()

    @contextlib.contextmanager
    def open(self) -> Iterator[tuple[IO[bytes], Callable[[], float]]]:
        """Give the unpacked bytes, and a function that tells what share of them has been read."""
        with self.path.open("rb") if self.content is None else io.BytesIO(self.content) as raw:
            size = raw.seek(0, io.SEEK_END)
            raw.seek(0)
            if not self.packed:
                yield raw, lambda: raw.tell() / size
            elif self.member:
                with zipfile.ZipFile(raw) as archive:
                    try:
                        file = archive.open(info := archive.getinfo(self.member))
                    except RuntimeError:  # a password, or a method that Python lacks
                        raise ValueError("Python cannot unzip it. Unpack it first.") from None
                    with file:
                        yield file, lambda: file.tell() / info.file_size
            else:
                module = import_module(_MODULES[self.path.suffix.lower()])
                # Two of these modules report damage with an error of their own.
                damage = getattr(module, "LZMAError", getattr(module, "ZstdError", OSError))
                try:
                    with module.open(raw) as file:
                        yield file, lambda: raw.tell() / size
                except damage as error:
                    raise OSError(error) from None

    @contextlib.contextmanager
    def open_text(self) -> Iterator[tuple[TextIO, Callable[[], float]]]:
        """Do as `open`, for the text after any byte-order mark."""
        with self.open() as (binary, share_read):
            try:
                file = io.TextIOWrapper(binary, self.encoding)
            except LookupError:
                raise ValueError(f"--encoding {self.encoding} is unknown. Try cp1252.") from None
            try:
                with file:
                    if file.read(1) != "\ufeff":
                        file.seek(0)
                    yield file, share_read
            except UnicodeError as error:
                seen = getattr(error, "object", b"")
                likely = "utf-16" if b"\0" in seen else "cp1252"
                if self.encoding.lower() not in ("utf-8", "utf8", "utf-8-sig"):
                    likely = "utf-16" if seen[:2] == b"\xff\xfe" else "utf-8"
                raise not_text(self.encoding, likely) from None


def not_text(encoding: str, likely: str) -> ValueError:
    """Return the refusal of bytes that are not in the encoding."""
    return ValueError(
        f"it is not {encoding} text. Name its encoding, probably with --encoding {likely} "
        "(encoding= in Python). Files that are not text need their extension, such as .npy, .mat, "
        ".h5, .xlsx or .parquet; pickles are never loaded."
    )
