"""Why a table won't train, and what to do about it.

evidence, examination    what one pass gathers, and the pass
columns, methods         each column's figures, and the method that suits it
codes, leaks             the two alarms, which `watched` also raises during a fit
structure, conditioning  how the columns depend on each other, and what that does to descent
advice, page             the findings in words
"""

from unitless.diagnosis.examination import diagnose, diagnose_source
from unitless.diagnosis.page import Diagnosis
from unitless.diagnosis.watched import Watched

__all__ = ["Diagnosis", "Watched", "diagnose", "diagnose_source"]
