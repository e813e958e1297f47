"""Files shipped with the app: icons, fonts and samples."""

from pathlib import Path

ROOT = Path(__file__).parent
