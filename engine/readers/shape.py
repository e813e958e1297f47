"""Tables whose rows are not samples: long ones, and matrices that compare things in pairs."""

from engine.core.options import Option, Options
from engine.core.progress import Progress
from engine.data.dataset import Dataset, Pairwise
from engine.readers.long import spread
from engine.readers.pairwise import as_pairwise

READ_AS = Option(
    "read_as",
    "Read as",
    "What the table is: samples and their columns, a long table to spread, or a matrix of pairs.",
    choices={
        "table": "Table",
        "long": "Long table",
        Pairwise.CORRELATION.value: "Correlations",
        Pairwise.COVARIANCE.value: "Covariances",
        Pairwise.DISTANCE.value: "Distances",
    },
)


def find_shape(dataset: Dataset, choices: Options, progress: Progress) -> Dataset:
    wanted = choices[READ_AS.name]
    if wanted == "table":
        return dataset
    if wanted == "long":
        return spread(dataset, True, progress)
    kind = Pairwise(str(wanted)) if wanted else None
    return as_pairwise(dataset, kind) or spread(dataset, False, progress)
