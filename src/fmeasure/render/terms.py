"""The field's terms in everyday words, for the page to print under the table that first uses them."""

import re
from collections.abc import Iterator

from fmeasure.render.blocks import Table

_MEANINGS = {
    "precision": "of what the model flagged, the share that was right",
    "recall": "of what it should have flagged, the share that it did",
    "f1": "precision and recall in one number, from 0 to 1, which is high only if both are",
    "interval": "the range in which the figure for all such data probably lies, given only this sample",
    "support": "how many there truly are",
    "macro": "the mean over classes, each counting alike",
    "weighted": "the mean over classes, each counting by its support",
    "micro": "worked out from the counts of all classes together",
    "samples": "the mean over rows",
    "balanced_accuracy": "the mean of the classes' recalls",
    "decided_accuracy": "the share that is right, of the rows that were not handed to a person",
    "accuracy": "the share of rows that are wholly right",
    "specificity": "of the negatives, the share that was left alone",
    "fpr": "of the negatives, the share that was flagged",
    "mcc": "the correlation of predictions and truth: 1 is perfect, and 0 is chance",
    "alerts": "how many were flagged, rightly or not",
    "defer_rate": "the share of rows that are handed to a person",
    "mean_cost": "the cost for each row",
    "roc_auc": "the chance that a positive scores higher than a negative; 0.5 is guessing",
    "average_precision": "precision, averaged over all levels of recall",
    "brier": "the mean squared error of the probabilities; less is better",
    "log_loss": "a penalty that grows steeply for confident mistakes; less is better",
    "miscalibration": "the part of brier that recalibrating would remove",
    "discrimination": "how far the scores' order lowers brier; more is better",
    "uncertainty": "the brier of always giving the base rate",
    "ece": "the mean gap between a stated probability and how often it comes true",
    "exact_match": "the share that is wholly right",
    "ndcg": "how near the top the relevant documents are; 1 is the best order",
    "reciprocal_rank": "1 divided by the rank of the first relevant document",
    "hit_rate": "the share of queries with a relevant document among the first results",
    "held out": "measured on rows that had no part in the choice, so this is what to expect",
    "tuning rows": "the rows that made the choice, whose figures tend to be too good",
    "p": "how often chance alone would give so large a difference, if there were none",
    "stratum": "a part of the rows that is sampled separately",
}
_TERM = re.compile(rf"(?<![a-z0-9])({'|'.join(sorted(_MEANINGS, key=len, reverse=True))})(?![a-z0-9])")
_COLUMNS_OF_TERMS = ("measure", "measured on", "requirement")


def terms_in(table: Table) -> Iterator[tuple[str, str]]:
    """Yield each term of a table with its meaning. Cells that hold users' names are not read."""
    own = [place for place, name in enumerate(table.header) if name in _COLUMNS_OF_TERMS]
    texts = [
        *table.header[table.names :],
        *(row[0] for row in table.totals),
        *(row[place].partition("[")[0] for row in table.rows for place in own),
    ]
    for term in dict.fromkeys(_TERM.findall("\n".join(texts).lower())):
        yield term, _MEANINGS[term]
