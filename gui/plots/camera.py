"""One orthographic camera for 2D and 3D, so that all axes share one scale."""

import math
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QRectF

from engine.core.arrays import Floats

HOME_YAW_DEG, HOME_PITCH_DEG = -32.0, 20.0
ZOOM_RANGE = (0.2, 1e4)


@dataclass(frozen=True)
class Camera:
    """`lift` runs from 0, flat, to 1, in space. `pan` is in scene units, so it suits any size."""

    lift: float = 0.0
    yaw_deg: float = HOME_YAW_DEG
    pitch_deg: float = HOME_PITCH_DEG
    zoom: float = 1.0
    pan: tuple[float, float] = (0.0, 0.0)

    @property
    def ease(self) -> float:
        return self.lift * self.lift * (3 - 2 * self.lift)

    def rotation(self) -> Floats:
        """(3, 3); its rows point right, up, and at the viewer."""
        yaw, pitch = np.radians([self.yaw_deg, self.pitch_deg]) * self.ease
        turn = [[math.cos(yaw), 0, math.sin(yaw)], [0, 1, 0], [-math.sin(yaw), 0, math.cos(yaw)]]
        tilt = [
            [1, 0, 0],
            [0, math.cos(pitch), -math.sin(pitch)],
            [0, math.sin(pitch), math.cos(pitch)],
        ]
        return np.array(tilt, np.float64) @ np.array(turn, np.float64)

    def orbited(self, yaw_deg: float, pitch_deg: float) -> "Camera":
        return replace(
            self,
            yaw_deg=(self.yaw_deg + yaw_deg + 180) % 360 - 180,
            pitch_deg=min(max(self.pitch_deg + pitch_deg, -90), 90),
        )

    def panned(self, right: float, down: float) -> "Camera":
        return replace(self, pan=(self.pan[0] + right, self.pan[1] + down))

    def zoomed(self, factor: float, right: float, down: float) -> "Camera":
        """Zoom about the place that lies `right` and `down` of the middle, in scene units."""
        zoom = min(max(self.zoom * factor, ZOOM_RANGE[0]), ZOOM_RANGE[1])
        slip = self.zoom / zoom - 1
        return replace(self.panned(right * slip, down * slip), zoom=zoom)


class Lens:
    """A camera aimed at `box` (2, 3), the scene's low and high corners, drawing into `rect`."""

    def __init__(self, camera: Camera, box: Floats, rect: QRectF, fill: bool = False) -> None:
        """With `fill`, x and y each get the scale that fills `rect`, for unlike quantities."""
        self.camera, self.box, self.rect = camera, box, rect
        size = box[1] - box[0]
        flat = min(rect.width() / size[0], rect.height() / size[1])
        # In space, leave room for any yaw, so that the picture holds its size as it turns.
        reach = math.hypot(size[0], size[2])
        pitch = math.radians(HOME_PITCH_DEG)
        height = size[1] * math.cos(pitch) + reach * math.sin(pitch)
        solid = min(max(rect.width() - 84, 20) / reach, max(rect.height() - 30, 20) / height)
        self.scale = float(camera.zoom * (flat + (solid - flat) * camera.ease))
        self.rotation = camera.rotation()
        filling = camera.zoom * np.array([rect.width(), rect.height()]) / size[:2]
        self.scales: Floats = filling if fill else np.full(2, self.scale)
        stretch = np.array([self.scales[0], -self.scales[1], 1 / np.linalg.norm(size)])
        self.matrix: Floats = stretch[:, None] * self.rotation
        x = rect.center().x() + camera.pan[0] * self.scale
        y = rect.center().y() + camera.pan[1] * self.scale - 12 * camera.ease
        self.offset: Floats = np.array([x, y, 0.5]) - self.matrix @ box.mean(axis=0)

    def project(self, points: Floats) -> Floats:
        """(3, n) scene points to (3, n): x and y in pixels, and nearness from 0 to 1."""
        return self.matrix @ points + self.offset[:, None]
