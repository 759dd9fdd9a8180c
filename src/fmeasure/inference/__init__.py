"""Confidence intervals and paired tests. They know no task.

An interval is made in four steps, a module each. docs/uncertainty.md gives the same formulas.

1. `design`: which units were drawn independently, from which strata, and with what weights.
2. `influence`: how far each of them moves the statistic, and so its variance.
3. `unseen`: what an error would weigh that the sample happens to lack.
4. `wilson`: the bounds, from that variance and that error.

`intervals` joins the steps for one model, and `paired` for the difference between two.
"""
