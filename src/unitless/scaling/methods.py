"""The scaling methods. To add one, add its line to `METHODS`; the shared tests pick it up."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from math import floor, inf, log10, pi, sqrt, ulp
from typing import NamedTuple

from unitless.errors import OptionError
from unitless.scaling import by_power, by_rank
from unitless.scaling.study import Study
from unitless.scaling.warps import Arctan, Log, Log1p, Warp
from unitless.summaries.moments import EPSILON, Stats

_IQR_OF_A_GAUSSIAN = 1.3489795003921634


class Facts(NamedTuple):
    """What a method may use to place a column, once it is warped."""

    stats: Stats
    quartiles: tuple[float, ...]
    feature_range: tuple[float, float]
    ddof: float


class Placement(NamedTuple):
    center: float = 0.0
    scale: float = 1.0
    offset: float = 0.0


class Domain(NamedTuple):
    """The values above `floor`."""

    floor: float = -inf
    words: str = ""


_EVERYTHING = Domain()


@dataclass(frozen=True)
class Method:
    place: Callable[[Facts], Placement] | None = None
    warp: Warp | None = None
    study: Study | None = None  # needs the rows again
    learns_warp: bool = False
    domain: Domain = _EVERYTHING
    centres: bool = False

    @property
    def affine(self) -> bool:
        return self.warp is None and not self.learns_warp


def _minmax(facts: Facts) -> Placement:
    stats, (bottom, top) = facts.stats, facts.feature_range
    return Placement(stats.low, (stats.high - stats.low) / (top - bottom), bottom)


def _mean(facts: Facts) -> Placement:
    return Placement(facts.stats.mean, facts.stats.high - facts.stats.low)


def _zscore(facts: Facts) -> Placement:
    stats = facts.stats
    freedom = stats.weight - facts.ddof
    if freedom <= 0 and not stats.constant:
        raise OptionError(
            f"ddof={facts.ddof:g} leaves nothing of a total weight of {stats.weight:g}. Weights "
            "count as repeats: scale them up, or use ddof=0."
        )
    return Placement(stats.mean, stats.spread * sqrt(stats.weight / freedom) if freedom > 0 else 0)


def _decimal(facts: Facts) -> Placement:
    size = facts.stats.size or 0.1
    near = floor(log10(size))  # may be one off beside a power of ten
    powers = (float(f"1e{k}") for k in range(near, near + 3))
    return Placement(scale=next(power for power in powers if size < power))


def _robust(facts: Facts) -> Placement:
    lower, median, upper = facts.quartiles or (facts.stats.mean,) * 3
    if upper - lower > 4 * EPSILON * max(-lower, upper):
        return Placement(median, upper - lower)
    return Placement(median, _IQR_OF_A_GAUSSIAN * facts.stats.spread)


_POSITIVE = Domain(0.0, "above 0")

METHODS = {
    "zscore": Method(_zscore, centres=True),
    "minmax": Method(_minmax, centres=True),
    "mean": Method(_mean, centres=True),
    "center": Method(lambda facts: Placement(facts.stats.mean), centres=True),
    "robust": Method(_robust, study=by_rank.quartiles, centres=True),
    "maxabs": Method(lambda facts: Placement(scale=facts.stats.size)),
    "decimal": Method(_decimal),
    "proportion": Method(
        lambda facts: Placement(scale=facts.stats.mean * facts.stats.weight),
        domain=Domain(-ulp(0.0), "of 0 or more"),
    ),
    "log": Method(warp=Log(), domain=_POSITIVE),
    "log1p": Method(warp=Log1p(), domain=Domain(-1.0, "above -1")),
    "arctan": Method(lambda _: Placement(scale=pi / 2), warp=Arctan()),
    "boxcox": Method(
        _zscore, study=by_power.box_cox, learns_warp=True, domain=_POSITIVE, centres=True
    ),
    "yeojohnson": Method(_zscore, study=by_power.yeo_johnson, learns_warp=True, centres=True),
    "quantile": Method(study=by_rank.uniform_knots, learns_warp=True, centres=True),
    "normal": Method(study=by_rank.gaussian_knots, learns_warp=True, centres=True),
    "none": Method(),
}


def require_method(name: object) -> str:
    if isinstance(name, str) and name in METHODS:
        return name
    close = get_close_matches(str(name).lower(), METHODS, n=1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    raise OptionError(
        f"There is no scaling method {name!r}.{guess} The methods are {', '.join(METHODS)}."
    )
