"""Cuts the Korean fallback font out of Noto Sans CJK. It needs fontTools.

python -m scripts.make_hangul_font NotoSansCJK-Regular.ttc
"""

import sys
from importlib import import_module

import resources

FAMILY = "Eigenlens Hangul"  # a changed font takes a name of its own
SOURCE_FAMILY = "Noto Sans CJK KR"
RANGES = (
    (0x0020, 0x0020),
    (0x1100, 0x11FF),  # letters that join into syllables, as in file names from macOS
    (0x3000, 0x301F),  # punctuation
    (0x3131, 0x318E),  # single letters
    (0x3200, 0x321E),  # letters in brackets
    (0x3380, 0x33DD),  # units
    (0xAC00, 0xD7A3),  # all 11,172 syllables
    (0xFF01, 0xFF5E),  # full-width forms
    (0xFFE6, 0xFFE6),  # won
)
ASCENT, DESCENT = 969, 241  # Inter's, in thousandths of an em, so that lines keep their height


def main(collection: str) -> None:
    subset, tables = import_module("fontTools.subset"), import_module("fontTools.ttLib")
    fonts = tables.TTCollection(collection, recalcTimestamp=False).fonts
    font = next(each for each in fonts if each["name"].getDebugName(1) == SOURCE_FAMILY)
    options = subset.Options(hinting=False, layout_features=[], name_IDs=[0, 1, 2, 4, 5, 6, 13, 14])
    options.drop_tables += ["vhea", "vmtx", "VORG", "BASE", "GSUB", "GPOS"]
    cutter = subset.Subsetter(options)
    cutter.populate(unicodes=[code for low, high in RANGES for code in range(low, high + 1)])
    cutter.subset(font)

    file_name = FAMILY.replace(" ", "") + "-Regular"
    for number, name in ((1, FAMILY), (4, FAMILY), (6, file_name)):
        font["name"].setName(name, number, 3, 1, 0x409)
    outlines = font["CFF "].cff
    outlines.fontNames = [file_name]
    outlines.topDictIndex[0].FullName = outlines.topDictIndex[0].FamilyName = FAMILY
    font["hhea"].ascent = font["OS/2"].usWinAscent = ASCENT
    font["hhea"].descent, font["OS/2"].usWinDescent = -DESCENT, DESCENT
    font.save(resources.ROOT / "fonts" / f"{file_name}.otf")


if __name__ == "__main__":
    main(sys.argv[1])
