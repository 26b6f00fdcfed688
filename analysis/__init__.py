"""Did a change alter a model's geometry by more than a change of seed does?

Figures are in `analysis.figures`, which is imported separately because it loads Plotly.
"""

from analysis.compare.comparison import Comparison, compare_runs
from analysis.compare.export import Export
from analysis.compare.reader import load_export
from analysis.compare.recorder import Recorder
from analysis.compare.thresholds import Thresholds
from analysis.errors import InputError
from analysis.study.axis import AxisReadings, read_axis
from analysis.study.capture import capture
from analysis.study.headline import headline
from analysis.study.loading import load_study
from analysis.study.matrix import RunMatrix, read_matrix
from analysis.study.measure_check import check_measures
from analysis.study.measures import MEASURES, pairwise
from analysis.study.measures.given import as_distances
from analysis.study.model import Study
from analysis.study.moves import read_moves
from analysis.study.readings import Readings, read_study
from analysis.study.references import ReferenceReadings, read_references
from analysis.study.saving import save_run
from analysis.study.training import parting
from analysis.study.variants import VARIANTS
from analysis.study.view import View, select

__all__ = [
    "MEASURES",
    "VARIANTS",
    "AxisReadings",
    "Comparison",
    "Export",
    "InputError",
    "Readings",
    "Recorder",
    "ReferenceReadings",
    "RunMatrix",
    "Study",
    "Thresholds",
    "View",
    "as_distances",
    "capture",
    "check_measures",
    "compare_runs",
    "headline",
    "load_export",
    "load_study",
    "pairwise",
    "parting",
    "read_axis",
    "read_matrix",
    "read_moves",
    "read_references",
    "read_study",
    "save_run",
    "select",
]
