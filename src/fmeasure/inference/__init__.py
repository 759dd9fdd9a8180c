"""Confidence intervals and paired tests. They know no task. docs/uncertainty.md gives the same formulas.

An interval is made in four steps, which `intervals` joins for one model and `paired` for a difference.

1. `design`: which units were drawn independently, from which strata, and with what weights.
2. `influence`: how far each of them moves the statistic, and so its variance. That is worked out by
   `ratio_influence` for a class's share and for micro averages, by `pooled_influence` for other averages over
   classes, by `mean_influence` for means over units, and by `score_influence` for measures of scores.
   The first two read the table of `contributions`.
3. `unseen`: what an error would weigh that the sample happens to lack.
4. `wilson`: the bounds, from that variance and that error.

The other modules build on those steps.

- `permutation` is the paired test of counts, and `selection` the optimism of picking the best model.
- `recipe` and `retraining` add the variation between training runs and folds.
- `between_groups` bounds the gap between groups, and `sample_size` plans how many rows are needed.
"""
