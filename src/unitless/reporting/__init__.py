"""The report: one self-contained HTML page about a model.

accuracy   the errors, and which of them to believe
verdict    the findings in words
equation   the model in raw units
pictures   the plots as inline SVG
page       the pass over the rows, and the template
"""

from unitless.reporting.page import report, write_report

__all__ = ["report", "write_report"]
