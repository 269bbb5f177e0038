"""Frames from a video, a folder of pictures or a camera, and videos written from frames."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2

from heeler.core.arrays import Pixels
from heeler.core.errors import InputError
from heeler.core.store import replacing
from heeler.io.images import list_pictures, read_image

USUAL_FPS = 30.0
CODECS = {".mp4": "mp4v", ".avi": "MJPG"}


@dataclass(frozen=True)
class Footage:
    frames: Iterator[tuple[float, Pixels]]  # Each with its time, from 0 at the first.
    fps: float
    count: int | None  # As the file claims; None for a camera.


def open_footage(source: str, folder_fps: float = USUAL_FPS) -> Footage:
    """`source` is a video, a folder of pictures, or a camera's number or device."""
    path = Path(source)
    if path.is_dir():
        if not (pictures := list_pictures(path)):
            raise InputError(f"There are no pictures in {path}.")
        return Footage(
            ((i / folder_fps, read_image(p)) for i, p in enumerate(pictures)), folder_fps, len(pictures)
        )
    is_number = source.isdigit() and not path.exists()
    if not (is_number or path.exists()):
        raise InputError(f"Cannot read {path}: no such file or folder.")
    is_camera = is_number or path.is_char_device()
    capture = cv2.VideoCapture(int(source)) if is_number else cv2.VideoCapture(str(path.absolute()))
    if not capture.grab():
        cause = "no camera answers there" if is_camera else "it is damaged or not a video"
        raise InputError(f"Cannot read {source}: {cause}.")
    fps = capture.get(cv2.CAP_PROP_FPS)
    fps = fps if 0 < fps < 1000 else USUAL_FPS
    if is_camera:
        return Footage(_frames(capture, time.monotonic, fps), fps, None)
    count = max(0, round(capture.get(cv2.CAP_PROP_FRAME_COUNT)))
    return Footage(
        _frames(capture, lambda: capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, fps), fps, count or None
    )


def _frames(
    capture: cv2.VideoCapture, clock_s: Callable[[], float], fps: float
) -> Iterator[tuple[float, Pixels]]:
    try:
        first_s, time_s = clock_s(), 0.0
        has_frame, frame = capture.retrieve()
        while has_frame:
            yield time_s, frame
            has_frame, frame = capture.read()
            stamp_s = clock_s() - first_s
            time_s = stamp_s if stamp_s > time_s else time_s + 1 / fps  # Some containers stamp nothing.
    finally:
        capture.release()


@contextmanager
def video_writer(path: Path, fps: float) -> Iterator[Callable[[Pixels], None]]:
    """Yield a function that adds a frame. All are scaled to the size of the first."""
    if path.suffix.lower() not in CODECS:
        raise InputError(f"Cannot write {path}: a video's name must end in {' or '.join(CODECS)}.")
    writer = cv2.VideoWriter()
    sizes: list[tuple[int, int]] = []
    with replacing(path) as draft:

        def write(frame: Pixels) -> None:
            if not sizes:
                sizes.append((frame.shape[1] // 2 * 2, frame.shape[0] // 2 * 2))  # Codecs want even sides.
                if not writer.open(
                    str(draft), cv2.VideoWriter.fourcc(*CODECS[path.suffix.lower()]), fps, sizes[0]
                ):
                    raise InputError(
                        f"Cannot write {path}: the encoder refused {sizes[0]} px at {fps:g} fps."
                    )
            writer.write(cv2.resize(frame, sizes[0]))

        try:
            yield write
        finally:
            writer.release()
