"""Precision, recall and F-measure, with intervals, thresholds, comparisons and release checks.

>>> import fmeasure as fm
>>> fm.evaluate([1, 1, 0, 0], [1, 0, 0, 0])["recall"].value
0.5
"""

from importlib import import_module
from typing import Any

from fmeasure.core.version import __version__

_HOMES = {
    "api.evaluate": "evaluate",
    "api.compare": "compare",
    "api.check": "check",
    "api.errors": "errors",
    "api.threshold": "choose_threshold",
    "api.accumulator": "Accumulator",
    "core.cost": "Cost",
    "core.errors": "InputError UndefinedMeasureWarning",
    "core.estimate": "Estimate",
    "inputs.tables.files": "Files",
    "integrations.sklearn": "scorer",
    "measures.measure": "Measure",
    "reports.report": "Report",
    "reports.operating_point": "OperatingPoint NoThresholdError",
    "tasks.labels": "Labels",
    "tasks.multilabel": "Multilabel",
    "tasks.entities": "Entities",
    "tasks.spans": "Spans",
    "tasks.sets": "Sets",
    "tasks.retrieval": "Retrieval",
    "api.plain.score_measures": "average_precision_score roc_auc_score precision_recall_curve roc_curve",
    "api.plain.label_measures": "f1_score fbeta_score precision_score recall_score precision_recall_fscore_support accuracy_score f_measure",
    "api.plain.confusion": "confusion_matrix multilabel_confusion_matrix",
    "api.plain.classification_report": "classification_report",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'fmeasure' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"fmeasure.{_HOME_OF[name]}"), name)
    return globals()[name]
