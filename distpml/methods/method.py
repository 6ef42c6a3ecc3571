"""An entry of the catalog."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Size:
    """What a method's cost depends on."""

    rows: int
    features: int
    stored: int  # cells that the matrix stores: rows × features unless it is sparse
    outputs: int  # labels or classes; 1 for regression
    views: int


@dataclass(frozen=True)
class Method:
    """A built-in method. Its search space is ``search_spaces/<name>.yaml``."""

    name: str
    summary: str
    estimators: Mapping[str, str]  # a task's name → "module:Class"
    cost: Callable[[Size], float]  # rough seconds for one fit on one core; a formula, so searches repeat
    needs_views: bool = False  # suits only data with several views
    needs_verified: bool = False  # ``fit`` takes ``verified=``, and cannot do without
    by_default: bool = True  # takes part in a search that names no method
    # Given if it has ``search_spaces/text/<name>.yaml``, the space for data with views of counts.
    text_cost: Callable[[Size], float] | None = None
    sparse_labels: bool = False  # takes very many labels as they are, and is searched by default only then
    for_narrow: bool = False  # takes part only where there are columns or codes, and several rows for each
    rung_rows: int = 0  # a fit to fewer rows is hardly quicker
    for_wide: bool = False  # takes part, and goes first, where the features far outnumber the rows
    unless_wide: bool = False  # stays out there, where it is dear and loses
    leads_on_text: bool = False  # usually wins there, so it goes early and may cost more
    in_blocks: str = ""  # "linear" or "trees": what stands for it on more rows than memory holds
    tunes_encoder: bool = False  # takes a text's tokens and a GPU, and goes on from one rung to the next
    portfolio_first: bool = False  # a search skips its defaults, which would lose it its share of the trials
