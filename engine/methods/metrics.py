"""What the numbers that judge a fit are called. Code and projects know them only by their ids."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    """`released_as` is its key in the JSON, which stays as it is if the title is reworded."""

    title: str
    is_percent: bool = False
    released_as: str = ""

    @property
    def caption(self) -> str:
        return self.title + " (%)" * self.is_percent


METRICS = {
    "bic": Metric("BIC"),
    "calinski_harabasz_index": Metric("Calinski-Harabasz index"),
    "chi_square": Metric("Chi-square"),
    "cross_validated_accuracy": Metric("Cross-validated accuracy"),
    "degrees_of_freedom": Metric("Degrees of freedom"),
    "gamma": Metric("Gamma"),
    "kl_divergence": Metric("KL divergence"),
    "log_likelihood_per_row": Metric("Log-likelihood per row"),
    "quantisation_error": Metric("Quantisation error"),
    "rmsea": Metric("RMSEA"),
    "rows_at_least_90_sure": Metric("Rows at least 90 % sure", is_percent=True),
    "shrinkage": Metric("Shrinkage"),
    "sum_of_squares_rebuilt": Metric("Sum of squares rebuilt", is_percent=True),
    "topographic_error": Metric("Topographic error", is_percent=True),
    "variance_between_clusters": Metric("Variance between clusters", is_percent=True),
    "variance_rebuilt": Metric("Variance rebuilt", is_percent=True),
}
PER_COLUMN_TITLES = {"uniqueness": "Uniqueness"}  # these ids are also JSON keys and CSV headers


def as_json(metrics: Mapping[str, float]) -> dict[str, float]:
    pairs = ((METRICS[name], value) for name, value in metrics.items())
    return {metric.released_as or metric.caption: value for metric, value in pairs}
