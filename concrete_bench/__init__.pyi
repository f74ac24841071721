# The public names. lazy_loader reads this file, and imports each name on first use.

from .benchmark.interface import Benchmark as Benchmark
from .benchmark.leaderboard import Leaderboard as Leaderboard
from .concrete.batch import Batch as Batch, Batching as Batching
from .concrete.description import MixDescription as MixDescription
from .concrete.ingredient import Ingredient as Ingredient
from .concrete.materials import DENSITIES as DENSITIES
from .concrete.mixes import find_mixes as find_mixes
from .concrete.properties import PROPERTIES as PROPERTIES, Property as Property
from .concrete.specimens import usual_factor as usual_factor
from .core.comparison.ranking import Comparison as Comparison, display_name as display_name
from .core.comparison.repeats import Repeats as Repeats
from .core.data.pooling import with_test_rows as with_test_rows
from .core.data.rows import Data as Data
from .core.data.splits import (
    Split as Split,
    grouped_folds as grouped_folds,
    shuffled_groups as shuffled_groups,
)
from .core.ensemble import Ensemble as Ensemble
from .core.evaluation.fitting import FittedFold as FittedFold
from .core.evaluation.folds import Evaluation as Evaluation
from .core.interfaces import (
    About as About,
    Dataset as Dataset,
    Metric as Metric,
    Model as Model,
    Part as Part,
    Validator as Validator,
    hookimpl as hookimpl,
)
from .core.registry import build_model as build_model, load_dataset as load_dataset
from .core.search_space import (
    Choice as Choice,
    FloatRange as FloatRange,
    IntRange as IntRange,
    SearchSpace as SearchSpace,
)
from .core.store.result import Result as Result
from .core.sweep import events as events
from .core.sweep.execute import Sweep as Sweep
from .design.answer.design import Design as Design
from .design.search.relaxing import NoMixError as NoMixError
from .errors import UserError as UserError
from .explanation.parametric import Curves as Curves, parametric_study as parametric_study
from .explanation.shapley import ShapValues as ShapValues, shap_values as shap_values
from .importer.card_dataset import CardDataset as CardDataset
from .importer.headers import specimen_in as specimen_in
from .notes import Note as Note, Remedy as Remedy
from .prediction.predictor import Predictor as Predictor
from .report.interface import (
    PALETTE as PALETTE,
    Figure as Figure,
    Formula as Formula,
    Item as Item,
    Report as Report,
    Table as Table,
    Text as Text,
)
from .report.numbers import number_text as number_text, p_text as p_text
from .study import Study as Study, open_study as open_study, run_study as run_study
