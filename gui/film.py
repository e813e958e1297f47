"""A film of the trajectories, from the camera and at the speed that they have on screen."""

from pathlib import Path

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from engine.arrays import Numbers
from engine.progress import Progress
from engine.writers.film import FRAMES_PER_S, write_film
from gui.plot.camera import Camera
from gui.plot.stage import SPIN_DEG_PER_S
from gui.plot.trajectory_scene import TrajectoryScene

WIDTH, HEIGHT = 960, 720
ZOOM = 1.25
LONGEST_S = 20
REST_S = 1


def film_trajectories(
    scene: TrajectoryScene,
    camera: Camera,
    speed: float,
    spinning: bool,
    path: Path,
    progress: Progress,
) -> tuple[str, ...]:
    """It ends by resting on the whole trajectories, since a player stays on the last frame.

    Returns a note if the film had to run faster than `speed`.
    """
    start_s, stop_s = scene.paths.span_s
    length_s = (stop_s - start_s) / speed
    n_frames = max(2, round(min(length_s, LONGEST_S) * FRAMES_PER_S))

    def frame(index: int) -> Numbers:
        image = QImage(WIDTH, HEIGHT, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(ZOOM)
        image.fill(QColor(scene.theme.surface))
        turned = camera.orbited(spinning * SPIN_DEG_PER_S * index / FRAMES_PER_S, 0)
        seconds = start_s + (stop_s - start_s) * index / (n_frames - 1)
        with QPainter(image) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            page = QRectF(0, 0, WIDTH / ZOOM, HEIGHT / ZOOM).adjusted(0, 6, -8, -6)
            scene.paint(painter, page, turned, seconds if index < n_frames else None, exact=False)
        rgb = image.convertToFormat(QImage.Format.Format_RGB888)
        return np.frombuffer(rgb.constBits(), np.uint8).reshape(HEIGHT, WIDTH, 3).copy()

    write_film(path, frame, n_frames + REST_S * FRAMES_PER_S, progress)
    return (f"It was sped up to play in {LONGEST_S} s.",) if length_s > LONGEST_S else ()
