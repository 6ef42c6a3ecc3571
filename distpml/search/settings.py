"""What a user can ask of a search."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from distpml.errors import InputError
from distpml.run.source import Source
from distpml.tuning.limits import FoldLimits

_MOST_REPEATS = 100
_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_BYTES = {"mb": 10**6, "m": 10**6, "gb": 10**9, "g": 10**9, "mib": 2**20, "gib": 2**30}


@dataclass(frozen=True)
class Compute:
    """Where the folds run, and within what limits."""

    cpus: int | None = None
    address: str | None = None
    limits: FoldLimits = field(default_factory=FoldLimits)

    def __post_init__(self) -> None:
        require_whole("The number of CPUs", self.cpus, least=1)
        require_whole("The number of CPUs per fold", self.limits.cpus, least=1)
        if not (
            isinstance(gpus := self.limits.gpus, Real)
            and (0.001 <= gpus < 1 or (gpus >= 0 and gpus % 1 == 0))
        ):
            raise InputError(f"The GPUs of a fold are a whole number, or a share of one, not {gpus!r}.")
        if self.cpus is not None and self.address is not None:
            raise InputError("--cpus sizes the embedded Ray, and --address names a cluster. Give only one.")
        if self.cpus is not None and (fold_cpus := self.limits.cpus) > self.cpus:
            raise InputError(f"No fold can have {fold_cpus} CPUs out of {self.cpus}. Lower --fold-cpus.")


@dataclass(frozen=True)
class Settings:
    methods: Sequence[str] = ()
    spaces: Sequence[Path | Mapping[str, Any]] = ()
    trials: int | None = None
    seconds: float | None = None
    folds: int | None = None  # None, here and for the holdout, leaves it to the data
    holdout: float | None = None
    repeats: int = 1
    seed: int = 0
    metric: str | None = None
    prune: bool = True
    ensemble: bool = True
    compute: Compute = field(default_factory=Compute)
    tracking_uri: str | None = None
    experiment: str | None = None
    register: str | None = None
    upload_rows: bool = False  # to a remote store
    out: Path | None = None
    # The command line's alone:
    source: Source | None = None
    promised: Mapping[str, float] = field(default_factory=dict)  # an accuracy or a precision, to store
    reference: Sequence[str] = ()  # the views of a second model, to measure the gain over
    explain: bool = False
    examples: bool = True  # whether the report may quote rows
    # SearchCV's alone:
    splits: Sequence[tuple[Any, Any]] = ()  # the rows to train on and to test, in place of drawn folds
    scorers: Mapping[str, Any] = field(default_factory=dict)  # scikit-learn's; the first chooses
    in_order: bool = False

    def __post_init__(self) -> None:
        require_whole("The number of trials", self.trials, least=1)
        require_whole("The number of folds", self.folds, least=2)
        require_whole("The seed", self.seed, least=0, most=2**32 - 1)
        require_whole("The number of repeats", self.repeats, least=1, most=_MOST_REPEATS)
        if self.holdout is not None and not (isinstance(self.holdout, Real) and 0 <= self.holdout < 1):
            raise InputError(f"The holdout is a share of the rows, from 0 to under 1, not {self.holdout!r}.")
        if self.register is not None and not re.fullmatch(
            r"(?!\.\.|\.$)[^/:@\\]{1,256}", self.register.strip()
        ):
            raise InputError(
                f"{self.register!r} cannot name a registered model: "
                "it is empty, starts with dots, or has one of / \\ : @"
            )
        if self.experiment is not None and not 0 < len(self.experiment.strip()) <= 256:
            raise InputError("An experiment's name has 1 to 256 characters.")


def require_whole(what: str, value: Any, least: int, most: float = float("inf")) -> None:
    if value is not None and (not isinstance(value, Integral) or not least <= int(value) <= most):
        bound = f"at least {least}" if most == float("inf") else f"from {least} to {most}"
        raise InputError(f"{what} must be a whole number, {bound}, not {value!r}.")


def parse_seconds(text: str | float) -> float:
    """``90``, ``90s``, ``10m``, ``1.5h`` or ``1h30m``."""
    return _amount(str(text), _SECONDS, "a time, such as 90s, 10m or 1h30m")


def parse_bytes(text: str) -> int:
    return int(_amount(text, _BYTES, "an amount of memory, such as 500MB or 4GB"))


def _amount(text: str, units: Mapping[str, int], what: str) -> float:
    part = r"(\d+(?:\.\d+)?|\.\d+)([a-z]*)"
    compact = text.lower().replace(" ", "")
    parts = re.findall(part, compact)
    understood = "".join(map("".join, parts)) == compact and all(unit in units for _, unit in parts)
    if understood and (len(parts) == 1 or all(unit for _, unit in parts)):
        total = sum(float(number) * units[unit] for number, unit in parts)
        if total > 0:
            return total
    raise InputError(f"{text!r} is not {what}.")
