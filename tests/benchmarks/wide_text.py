"""A simulated CSV of 20 x 50,000, spelled in several ways."""

import numpy as np

VARIANTS = ("plain", "gaps", "text cells", "decimal commas")


def write_wide(path, variant, shape=(20, 50_000)):
    random = np.random.default_rng(0)
    lines = [",".join(["id", *(f"g{column}" for column in range(shape[1]))])]
    for index in range(shape[0]):
        cells = [f"{value:.4f}" for value in random.normal(size=shape[1]).tolist()]
        if variant in ("gaps", "text cells"):
            for column in np.flatnonzero(random.random(shape[1]) < 0.02):
                cells[column] = "" if variant == "gaps" else "failed"
        lines.append(",".join([f"s{index}", *cells]))
    text = "\n".join([*lines, ""])
    path.write_text(text.replace(",", ";").replace(".", ",") if variant == VARIANTS[3] else text)
