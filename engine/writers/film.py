"""Frames to a GIF, or to an MP4 where the `mp4` extra is installed."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from engine.core.arrays import Numbers
from engine.core.atomic import replacing
from engine.core.errors import InputError
from engine.core.progress import Progress

FRAMES_PER_S = 25  # a GIF counts in hundredths of a second
Frame = Callable[[int], Numbers]


def check_mp4() -> None:
    if find_spec("av") is None:
        raise InputError(
            "MP4 needs the extra 'mp4': install with uv tool install '.[mp4]'. "
            "GIF works without it."
        )


def write_film(path: Path, frame: Frame, n_frames: int, progress: Progress) -> None:
    """`frame(index)` gives (height, width, 3) bytes, both even. `path` ends in .gif or .mp4."""
    writer = {".gif": _write_gif, ".mp4": _write_mp4}.get(path.suffix.lower())
    if writer is None:
        raise InputError(f"A film's name must end in .gif or .mp4, unlike {path.name}.")

    def reported(index: int) -> Numbers:
        progress(index / n_frames)
        return frame(index)

    with replacing(path) as temporary:
        writer(temporary, reported, n_frames)


def _write_gif(path: Path, frame: Frame, n_frames: int) -> None:
    from PIL import Image

    # One palette for all frames, or still parts would flicker.
    samples = np.vstack([frame(0), frame(n_frames // 2)])
    palette = Image.fromarray(samples).quantize(255, Image.Quantize.FASTOCTREE)
    frames = (
        Image.fromarray(frame(index)).quantize(palette=palette, dither=Image.Dither.NONE)
        for index in range(n_frames)
    )
    options = {"duration": 1000 // FRAMES_PER_S, "loop": 0, "optimize": False}
    next(frames).save(path, "GIF", save_all=True, append_images=frames, **options)


def _write_mp4(path: Path, frame: Frame, n_frames: int) -> None:
    check_mp4()
    import av

    with av.open(str(path), "w", format="mp4") as film:
        stream = film.add_stream("h264", FRAMES_PER_S, options={"crf": "18", "preset": "veryfast"})
        stream.height, stream.width = frame(0).shape[:2]
        stream.pix_fmt = "yuv420p"
        for index in range(n_frames):
            film.mux(stream.encode(av.VideoFrame.from_ndarray(frame(index), format="rgb24")))
        film.mux(stream.encode())
