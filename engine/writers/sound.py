"""Sound as 32-bit float WAV, which neither clips nor rounds."""

from pathlib import Path

import numpy as np

from engine.core.arrays import Floats
from engine.core.atomic import replacing
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress

_BLOCK_FRAMES = 1 << 16
# libsndfile drops a comment that overruns its buffer for text.
_LONGEST_COMMENT_BYTES = 2000


def write_sound(
    path: Path, samples: Floats, rate_hz: float, progress: Progress = SILENT, comment: str = ""
) -> None:
    """`samples` is (n_frames,) or (n_frames, n_channels). Any that is not finite is refused."""
    import soundfile

    n_channels = 1 if samples.ndim == 1 else samples.shape[1]
    with replacing(path) as temporary:
        try:
            with soundfile.SoundFile(
                temporary, "w", round(rate_hz), n_channels, "FLOAT", format="WAV"
            ) as file:
                if comment:
                    file.comment = _shortened(comment)
                for start in range(0, len(samples), _BLOCK_FRAMES):
                    progress(start / len(samples))
                    block = samples[start : start + _BLOCK_FRAMES]
                    if not (np.abs(block) <= np.finfo(np.float32).max).all():
                        raise OSError("the sound holds NaN or infinite samples")
                    file.write(np.ascontiguousarray(block, np.float32))
        except soundfile.LibsndfileError as error:
            raise InputError(f"Cannot write {path}: {error.error_string}") from error


def _shortened(comment: str) -> str:
    encoded = comment.encode(errors="replace")
    ending = "..." if len(encoded) > _LONGEST_COMMENT_BYTES else ""
    return encoded[:_LONGEST_COMMENT_BYTES].decode(errors="ignore") + ending
