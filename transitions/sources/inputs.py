"""The one list of inputs: which files below a folder are footage, and what each video's id is."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal

from transitions.errors import InputError, UsageError, log
from transitions.io.files import printable
from transitions.io.folders import WORK_FOLDER, is_our_folder
from transitions.io.outputs import written_by
from transitions.video.reader import VideoReader


def _suffixes(endings: str) -> frozenset[str]:
    return frozenset(f".{ending}" for ending in endings.split())


VIDEO_SUFFIXES = _suffixes(
    "mp4 m4v mov qt mkv webm avi divx ogv ogm 3gp 3g2 mpg mpeg mpe m1v m2v ts mts m2t m2ts tod vob flv f4v wmv asf gif "
    "mxf dv rm rmvb y4m ivf h264 h265 hevc nut"
)
"""A file so named is a video, and fails as one if it cannot be read. Any other is judged by its content."""
_STILL_SUFFIXES = _suffixes("jpg jpeg png webp bmp tif tiff")
_STILL_SIGNATURES = (b"\xff\xd8", b"\x89PNG", b"RIFF", b"BM", b"II", b"MM")
# FFmpeg may find a stream of pictures inside these.
_ARCHIVE_SUFFIXES = _suffixes("tar tgz gz zip pdf docx pptx xlsx parquet npy npz pickle pt safetensors onnx sqlite")
_TEXT_BYTES = bytes([9, 10, 11, 12, 13, *range(32, 256)])
_NAMES_TO_SHOW = 10

Kind = Literal["video", "still", "other"]
Probe = Callable[[Sequence[Path]], Mapping[Path, Kind]]
"""Gives the `probed_kind` of each file. The engine's does so in worker processes, where a crash does no harm."""


def probed_kind(path: Path) -> Kind:
    """What FFmpeg makes of a file."""
    with suppress(InputError), VideoReader(path, draft=True) as reader:
        is_image = reader.container.format.name.endswith(("_pipe", "image2"))
        frames = len(list(islice(reader.frames(), 2)))
        return "still" if is_image and frames == 1 else "video"
    return "other"


def _probe_here(paths: Sequence[Path]) -> Mapping[Path, Kind]:
    return {path: probed_kind(path) for path in paths}


def _evident_kind(path: Path) -> Kind | None:
    """What a file's name and first bytes show it to be, if they are enough."""
    suffix = path.suffix.lower()
    if suffix in VIDEO_SUFFIXES:
        return "video"
    head = b""
    with suppress(OSError):
        if suffix not in _ARCHIVE_SUFFIXES and path.is_file():  # a pipe would block
            with path.open("rb") as file:
                head = file.read(1024)
    if suffix in _STILL_SUFFIXES and (not head or head.startswith(_STILL_SIGNATURES)):
        return "still"
    is_text = not head.translate(None, _TEXT_BYTES) and not head.startswith(b"YUV4MPEG")
    return "other" if is_text else None


def kinds_of(paths: Iterable[Path], probe: Probe = _probe_here) -> dict[Path, Kind]:
    """What each file is, whatever its name."""
    evident = {path: _evident_kind(path) for path in paths}
    probed = probe([path for path, kind in evident.items() if kind is None])
    return {path: kind or probed[path] for path, kind in evident.items()}


def walk(folder: Path, left_out: dict[str, list[Path]]) -> Iterator[Path]:
    """The files below a folder, with links followed. What is passed over is added to `left_out`, by reason."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True, onerror=_refuse_folder):
        here, real = Path(parent), os.path.realpath(parent)
        if real in seen or (here != folder and is_our_folder(here)):
            left_out["a second way to the same folder" if real in seen else "our own output"].append(here)
            folders.clear()
            continue
        seen.add(real)
        # macOS writes a "._" file beside each file on a foreign disk.
        hidden = [name for name in names if Path(name).suffix.lower() in VIDEO_SUFFIXES and not name.startswith("._")]
        hidden += [name for name in folders if not name.startswith((WORK_FOLDER, ".engine-"))]
        left_out["hidden"] += [here / name for name in hidden if name.startswith(".")]
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (here / name for name in names if not name.startswith("."))


def _refuse_folder(error: OSError) -> None:
    raise InputError(error.filename, str(error.strerror))


def footage_below(
    folder: Path, probe: Probe = _probe_here, *, stills: bool = False, also: tuple[str, ...] = ()
) -> dict[Path, Kind]:
    """The videos below a folder, perhaps the `stills`, and `also` files with those endings, in order.

    All that is left out is logged.
    """
    left_out: dict[str, list[Path]] = defaultdict(list)
    found: dict[Path, Kind] = {}
    others: dict[str, list[Path]] = defaultdict(list)
    for path, kind in kinds_of(sorted(walk(folder, left_out)), probe).items():
        if path.name.lower().endswith(also):
            found[path] = kind
        elif kind == "other" or (kind == "still" and not stills):
            others[path.suffix.lower()].append(path)
        elif kind == "still" and written_by(path):
            left_out["our own output"].append(path)
        else:
            found[path] = kind
    for reason, paths in left_out.items():
        if paths:
            log.warning("Left out as %s, unless you name it: %s", reason, _some([str(path) for path in paths]))
    if others:
        examples = [f"{first} and {len(like):,} like it" if like else str(first) for first, *like in others.values()]
        log.info("Left out as not video: %s", _some(examples))
    return found


def _some(names: Sequence[str]) -> str:
    shown = ", ".join(names[:_NAMES_TO_SHOW])
    return shown if len(names) <= _NAMES_TO_SHOW else f"{shown} and {len(names) - _NAMES_TO_SHOW:,} more"


def expand(given: Path, probe: Probe = _probe_here, *, stills: bool = False) -> list[Path]:
    """The file given, or the footage below the folder given."""
    if not given.exists():
        raise UsageError(f"{given}: no such file or folder")
    found = list(footage_below(given, probe, stills=stills)) if given.is_dir() else [given]
    if not found:
        raise UsageError(f"{given}: holds no video files")
    return found


def video_id(path: Path, folder: Path) -> str:
    """The file's path below the folder, without its extension. The number of a part, as in take.001, is none."""
    below = path.relative_to(folder)
    is_part = below.suffix[1:].isdecimal() and below.suffix not in (".264", ".265", ".266")
    return printable((below if is_part else below.with_suffix("")).as_posix())


def videos_by_id(given: Iterable[Path], probe: Probe = _probe_here) -> dict[str, Path]:
    """The videos of all the files and folders given. Two with the same id are refused."""
    owners: dict[str, str] = {}
    for root in given:
        for path in expand(root, probe):
            require_own_id(owners, video_id(path, root if root.is_dir() else root.parent), str(path))
    return {name: Path(file) for name, file in owners.items()}


def require_own_id(owners: dict[str, str], name: str, file: str) -> bool:
    """Enters the `file` in `owners` under the id `name`, and says if it is new. Another with that id is refused."""
    if name not in owners:
        owners[name] = file
        return True
    if Path(owners[name]).resolve() != Path(file).resolve():
        raise UsageError(f"{owners[name]} and {file} would both have the id '{name}'; rename one, or run them apart")
    return False
