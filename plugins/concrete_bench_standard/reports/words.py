"""Phrases and citations that several parts of the report share."""

from __future__ import annotations

import math
from collections.abc import Iterable

from concrete_bench import Comparison, Data, number_text

GROUPED_VALIDATION = (
    "Roberts, D. R. et al. (2017). Cross-validation strategies for data with temporal, spatial, "
    "hierarchical, or phylogenetic structure. Ecography 40(8), 913–929."
)
BOOTSTRAP = (
    "Efron, B. and Tibshirani, R. J. (1993). An Introduction to the Bootstrap. Chapman & Hall."
)
LARGEST_STATISTIC = (
    "Westfall, P. H. and Young, S. S. (1993). Resampling-Based Multiple Testing. Wiley."
)
EFFICIENCY = (
    "Nash, J. E. and Sutcliffe, J. V. (1970). River flow forecasting through conceptual models, "
    "part I. Journal of Hydrology 10(3), 282–290."
)
TAYLOR = (
    "Taylor, K. E. (2001). Summarizing multiple aspects of model performance in a single diagram. "
    "Journal of Geophysical Research 106(D7), 7183–7192."
)
CONFORMAL = (
    "Lei, J., G'Sell, M., Rinaldo, A., Tibshirani, R. J. and Wasserman, L. (2018). "
    "Distribution-free predictive inference for regression. Journal of the American Statistical "
    "Association 113(523), 1094–1111."
)
SHAP = (
    "Lundberg, S. M. and Lee, S.-I. (2017). A unified approach to interpreting model predictions. "
    "Advances in Neural Information Processing Systems 30."
)
OPTUNA = (
    "Akiba, T., Sano, S., Yanase, T., Ohta, T. and Koyama, M. (2019). Optuna: a next-generation "
    "hyperparameter optimization framework. Proceedings of KDD '19, 2623–2631."
)
TPE = (
    "Bergstra, J., Bardenet, R., Bengio, Y. and Kégl, B. (2011). Algorithms for hyper-parameter "
    "optimization. Advances in Neural Information Processing Systems 24."
)
SCIKIT_LEARN = (
    "Pedregosa, F. et al. (2011). Scikit-learn: machine learning in Python. Journal of Machine "
    "Learning Research 12, 2825–2830."
)


def listed(names: Iterable[str], last: str = "and", most: float = math.inf) -> str:
    """Join names as a sentence does.

    >>> listed("a"), listed("abc", "or"), listed("abcd", most=2)
    ('a', 'a, b or c', 'a, b and 2 more')
    """
    shown = list(names)
    if len(shown) > most + 1:
        shown[int(most) :] = [f"{len(shown) - int(most)} more"]
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def amount(value: float, data: Data) -> str:
    """Format a value of the target, or an error, with the target's unit."""
    return f"{number_text(value)} {data.unit}".rstrip()


def with_unit(name: str, data: Data) -> str:
    """Return a column or axis heading with the target's unit in brackets."""
    return f"{name} ({data.unit})" if data.unit else name


def full_name(comparison: Comparison, label: str) -> str:
    """Return a model's display name, followed by its plugin name if that differs."""
    shown, plugin = comparison.model_columns(label).values()
    return shown if shown.casefold().startswith(plugin) else f"{shown} ({plugin})"
