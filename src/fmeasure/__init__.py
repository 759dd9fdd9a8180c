"""Precision, recall and F-measure, with intervals, thresholds, comparisons and release checks.

>>> import fmeasure as fm
>>> fm.evaluate([1, 1, 0, 0], [1, 0, 0, 0])["recall"].value
0.5
"""

import lazy_loader

# The stub beside this file lists the public names. Each is imported when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
