"""The sentences that defend K: how it was chosen, and what every rule would have kept."""

from engine.analysis.choosing_k import RULES
from engine.project.work import Work
from engine.recipe import DEFAULT_VARIANCE_TARGET
from engine.result import Result
from engine.words import listing, percent

# As a paper names them. The scree plot has room only for the rules' short titles.
_NAMES = {
    RULES["elbow"][0]: "the elbow of the scree plot",
    RULES["kaiser"][0]: "the Kaiser rule",
    RULES["parallel"][0]: "parallel analysis",
    RULES["cross_validation"][0]: "cross-validation",
}


def choice_of_k(work: Work, result: Result) -> str:
    recipe, k = work.recipe, work.k
    if not result.on_principal:
        return f"The number of components was K = {k}."
    target = recipe.variance_target or DEFAULT_VARIANCE_TARGET
    rules_by_k: dict[int, list[str]] = {}
    for each in work.suggestions:
        if each.k is not None:
            rules_by_k.setdefault(each.k, []).append(_name(each.title))
    agreeing = [name for name in rules_by_k.pop(k, []) if name != _name(work.k_rule)]
    if work.k_rule:
        how = f"chosen by {_name(work.k_rule)}"
    elif recipe.k is not None:
        how = "set by hand"
    elif result.k_for_variance(target) == k:
        how = f"chosen as the fewest that hold {100 * target:g} % of the variance"
    else:
        how = "the most on offer"
    if agreeing:
        how += f", in agreement with {listing(agreeing)}"
    held = (
        f"; these components hold {percent(result.spectrum[:k].sum())}"
        if len(result.spectrum)
        else ""
    )
    of_what = " of the variance" * (bool(held) and "variance" not in how)
    others = "; ".join(f"{n} by {listing(names)}" for n, names in sorted(rules_by_k.items()))
    dissent = f" K would be {others}." * bool(others)
    in_time = [each.in_time for each in work.suggestions if each.in_time]
    care = f" As the rows run in time, {', and '.join(in_time)}." * bool(in_time)
    return f"The number of components kept, K = {k}, was {how}{held}{of_what}.{dissent}{care}"


def _name(title: str) -> str:
    return _NAMES.get(title, f"the {title} rule")
