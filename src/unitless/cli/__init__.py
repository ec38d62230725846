"""The command line. It joins `files` to the core, and has no numerics or parsing of its own.

process                 exit codes, signals and errors
commands, options       what can be typed; these and the above load nothing heavy
fit, scale, predict     one command each; `view` has those that only look or translate
reading, writing        files as the core's sources, and results as files
terminal, progress      what the user is told
"""

from unitless.cli.process import main, run

__all__ = ["main", "run"]
