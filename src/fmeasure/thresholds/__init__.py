"""Choosing a decision rule, and estimating by cross-fitting how it will do on new rows.

Read it from the top down:

- `tuning` fits a rule, cross-fits it and picks among candidates. `row_tuning`, `label_tuning` and
  `item_tuning` say which rules each kind of data has, and how its folds are decided.
- `search` finds the best threshold for a `goal`, and `labels` the best ones for many columns. `bounds` and
  `luck` serve requirements on confidence bounds.
- `ranked`, `segments`, `deferral` and `classes` search for the rules beyond a threshold. Those that take one
  fold at a time go through `refitting`.
- `ranking` sorts one score column and `columns` many, once for all `folds`. Both give a `sweep`: the counts
  at any threshold. `scales` turns the scores that a search chose into the user's thresholds.

Two terms recur. A *training set* is a set of rows on which a rule is chosen: either all rows, or those
outside one fold. Arrays have an axis for the training sets, so that one search serves all folds. A *kind* is
one entry of `Units`: a row, or several equal rows that were merged.
"""
