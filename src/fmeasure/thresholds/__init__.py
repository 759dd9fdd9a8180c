"""Choosing thresholds, and estimating by cross-fitting how they will do on new rows.

`sweep` gives the counts at any threshold, and `goal` turns counts into the values of measures. `search` finds
the best threshold, `per_label` the best one for each label, and `bounds` serves requirements on confidence
bounds. `folds` splits the rows for cross-fitting, and `tuning` puts these together.

The rules beyond a threshold each have a search of their own, in `segments`, `ranked`, `deferral` and
`classes`. `rule_search` is what those share, and `rule_tuning` picks among them and cross-fits them.

Two terms recur. A *training set* is a set of rows on which a threshold is chosen: either all rows, or those
outside one fold. Arrays have an axis for the training sets, so that one search serves all folds. A *kind* is
one entry of `Units`: a row, or several equal rows that were merged.
"""
