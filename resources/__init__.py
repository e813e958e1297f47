"""Files shipped with the app: icons, fonts and samples."""

from pathlib import Path

ROOT = Path(__file__).parent

HANGUL = "[\u1100-\u11ff\u3131-\u318e\uac00-\ud7a3]"  # a pattern for one Korean letter or syllable
HANGUL_FAMILY = "Eigenlens Hangul"
HANGUL_FONT = ROOT / "fonts" / "EigenlensHangul-Regular.otf"
