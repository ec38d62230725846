"""Where databases differ in meaning. Where they differ only in spelling, SQLGlot knows."""

from dataclasses import dataclass

from unitless.errors import OptionError

_DOUBLE = "CAST({x} AS {double})"
_NAN_EQUALS_ITSELF = f"NULLIF({_DOUBLE}, CAST('NaN' AS {{double}}))"
_NAN_DIFFERS = f"CASE WHEN {_DOUBLE} = {_DOUBLE} THEN {_DOUBLE} END"
# Some have no cast from boolean to double, and one through integer would round 0.5.
_THROUGH_TEXT = (
    "CASE CAST({x} AS {text}) WHEN 'true' THEN '1' WHEN 'false' THEN '0' "
    "ELSE CAST({x} AS {text}) END"
)
_QUOTED_LITERAL = "CAST('{}' AS DOUBLE PRECISION)"


@dataclass(frozen=True)
class Dialect:
    """Templates, in which {x} is the operand. What is None can't be done faithfully."""

    # Reading a cell. NaN must come out as NULL.
    number: str = _DOUBLE
    boolean: str = "{x}"  # as something that `number` takes
    microseconds: str | None = None  # since 1970, in UTC
    text: str | None = "{x}"  # to be compared letter for letter
    blank: str | None = None  # whether a cell is missing, if unreadable ones read as NULL too

    literal: str = "{}"  # around a number with an exponent; without one, 0.1 is a DECIMAL
    digits: str = ""  # the format of that number
    exp: str = "EXP({x})"
    tanh: str | None = "TANH({x})"
    underflow_is_error: bool = False
    names_have_case: bool = False

    # Lines between knots: from arrays if there is a template for that, or else by a tree of CASEs.
    interpolation: str | None = None
    tree: str | None = None  # gives the operand the short name `x`
    tree_literal: str = "{}"


# A tree of 1,000 leaves would have DuckDB allocate a vector for each of its nodes.
_DUCKDB = Dialect(
    number=f"NULLIF({_DOUBLE}, 'NaN')",
    microseconds="CAST(EPOCH_US({x}) AS DOUBLE)",
    text='CAST({x} AS TEXT) COLLATE "C"',
    interpolation=(
        "LIST_TRANSFORM([LIST_REDUCE([{steps}], LAMBDA _at, _step: _at + CASE WHEN "
        "('[{starts}]'::DOUBLE[])[_at + _step] <= {x} THEN _step ELSE 0 END, 1)], "
        "LAMBDA _at: ('[{levels}]'::DOUBLE[])[_at] + ({x} - ('[{starts}]'::DOUBLE[])[_at]) "
        "/ ('[{widths}]'::DOUBLE[])[_at] * ('[{rises}]'::DOUBLE[])[_at])[1]"
    ),
)

# OFFSET 0 keeps the planner from copying a subquery's expressions into each of their uses.
_POSTGRES = Dialect(
    number=f"NULLIF({_DOUBLE}, 'NaN')",
    boolean=_THROUGH_TEXT,
    microseconds="CAST(EXTRACT(EPOCH FROM {x}) * 1000000 AS {double})",
    text='CAST({x} AS TEXT) COLLATE "C"',
    literal="{}::FLOAT8",
    exp=(
        "(SELECT CASE WHEN x > 709.782712893384 THEN 'Infinity' WHEN x < -745 THEN 0 "
        "ELSE EXP(x) END FROM (SELECT {x} AS x OFFSET 0) AS operand)"
    ),
    underflow_is_error=True,
    names_have_case=True,
    interpolation=(  # the width is added, and taken off again, so that the share can't underflow
        "(SELECT levels[i] + ((x - starts[i] + widths[i]) / widths[i] - 1) * rises[i] "
        "FROM (SELECT *, WIDTH_BUCKET(x, starts) AS i FROM (SELECT {x} AS x, "
        "'{{{starts}}}'::FLOAT8[] AS starts, '{{{widths}}}'::FLOAT8[] AS widths, "
        "'{{{levels}}}'::FLOAT8[] AS levels, '{{{rises}}}'::FLOAT8[] AS rises) AS knots "
        "OFFSET 0) AS found)"
    ),
)

# Any cell may hold text, which a cast would turn into 0. NaN is stored as NULL.
_SQLITE_FRACTION = "IIF(SUBSTR({x}, 20, 1) = '.', CAST(SUBSTR({x}, 20, 7) AS REAL), 0)"
_SQLITE = Dialect(
    number="CASE WHEN {x} = CAST({x} AS NUMERIC) THEN CAST({x} AS REAL) END",
    microseconds=(  # its date functions stop at milliseconds, and take a number for a Julian day
        "CASE WHEN {x} LIKE '____-__-__%' THEN "
        f"ROUND((JULIANDAY({{x}}) - 2440587.5) * 86400 - {_SQLITE_FRACTION}) * 1e6 "
        f"+ ROUND({_SQLITE_FRACTION} * 1e6) END"
    ),
    text="CAST({x} AS TEXT) COLLATE BINARY",
    blank="NULLIF({x}, '') IS NULL",
    digits=".18g",  # it can misread the last bit of the shortest spelling
    tree="(SELECT {tree} FROM (SELECT {x} AS x))",
    tree_literal="IFNULL({}, x)",  # it compares each plain constant with all earlier ones
)

_SPARK = Dialect(number=_NAN_EQUALS_ITSELF)

DIALECTS = {
    "duckdb": _DUCKDB,
    "postgres": _POSTGRES,
    "sqlite": _SQLITE,
    "bigquery": Dialect(number=_NAN_DIFFERS, boolean=_THROUGH_TEXT),
    "databricks": _SPARK,
    "mysql": Dialect(text=None, tanh=None),  # 'a' = 'A' by default
    "snowflake": Dialect(
        number=_NAN_EQUALS_ITSELF,
        boolean=_THROUGH_TEXT,
        literal=_QUOTED_LITERAL,
        names_have_case=True,
    ),
    "spark": _SPARK,
    "trino": Dialect(number=_NAN_DIFFERS),
    "tsql": Dialect(number="CAST({x} AS DOUBLE PRECISION)", text=None, tanh=None),
}
_ALIASES = {"postgresql": "postgres", "sqlite3": "sqlite", "mssql": "tsql", "sqlserver": "tsql"}


def dialect_name(given: object) -> str:
    name = str(given).lower()
    if (name := _ALIASES.get(name, name)) not in DIALECTS:
        raise OptionError(f"There is no SQL dialect {given!r}. Use one of {', '.join(DIALECTS)}.")
    return name
