"""summary.json: a run's result, for programs and for the words and pages that people read."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from pydantic import TypeAdapter

from distpml.evaluation.risk_checks import CalibrationLine
from distpml.evaluation.subgroups import SubgroupScore
from distpml.evaluation.uncertainty import Interval


@dataclass(frozen=True)
class ScoredTrial:
    method: str
    number: int | None  # none where time allowed for no complete trial
    params: Mapping[str, Any]
    cv_score: float | None
    cv_std: float | None = None


@dataclass(frozen=True, kw_only=True)
class Member(ScoredTrial):
    weight: float


@dataclass(frozen=True, kw_only=True)
class Leader:
    """A method's best trial."""

    method: str
    number: int
    params: Mapping[str, Any]
    cv_score: float
    cv_std: float
    trials: int
    seconds: float


@dataclass(frozen=True, kw_only=True)
class FailedMethod:
    """A method that completed no trial."""

    method: str
    cv_score: None = None
    error: str
    trials: int
    seconds: float


@dataclass(frozen=True)
class Baseline:
    method: str
    tuned: bool
    score: float
    metrics: Mapping[str, float]
    difference: Interval  # the model's score minus this one


@dataclass(frozen=True)
class Trivial:
    answer: str  # in words: "always answering 'ok'"
    score: float
    metrics: Mapping[str, float]
    difference: Interval  # the model's score minus this one


@dataclass(frozen=True)
class GroupScore:
    name: str
    rows: int
    score: float | None


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None
    high: float | None
    source: str  # "holdout" or "cross-validation"
    measured_on: str  # "truth", "checked rows", "verified rows", "candidates" or "target"
    rows: int
    correction: float
    metrics: Mapping[str, float]
    baseline: Baseline | None
    why_none: str | None = None  # why there is no interval
    trivial: Trivial | None = None
    metric: str | None = None  # the summary's, unless a scorer chose the model
    weighted: bool = False
    groups: Sequence[GroupScore] = ()  # unless they are many
    subgroups: Sequence[SubgroupScore] = ()
    events: int | None = None  # among ``rows``
    calibration: Sequence[CalibrationLine] = ()
    wholly_right: float | None = None  # the share of the rows whose labels are all as the judge has them


@dataclass(frozen=True)
class Reference:
    """The model of only some views, which was searched on the same split."""

    views: Sequence[str]
    score: float
    difference: Interval  # the model's score minus this one
    folder: str  # its run folder, within this one


@dataclass(frozen=True)
class Splits:
    drawn_by: str = "chance"  # or "groups", "time" or "the user"
    repeats: int = 1
    own_test: bool = False  # the holdout is the user's test rows, which the model is not fitted to
    too_small: bool = False  # for a holdout, so that by default all rows were searched
    few_events: bool = False  # and that for its events, though it has rows enough


@dataclass(frozen=True)
class Subsample:
    """The rows that a model without cross-validation had time for."""

    trained_rows: int
    listed_rows: int  # the estimate is of these, or of those among them that were kept back
    judging_rows: int | None = None  # that the fit saw by which it is judged


@dataclass(frozen=True)
class AllRows:
    """What was trained on, where the trials ran on a sample of the table."""

    sample_rows: int
    learner: str  # the model, in words. Empty if it is the sample's own
    trained_rows: int
    tree_rows: int  # that its boosted trees learned from, if it has any
    read_rows: int  # that have an answer and there was time to encode. The lists cover these
    was_compared: bool  # whether any model of all rows was on offer


@dataclass(frozen=True)
class Outlook:
    """What labelling more of the pool should gain, by the learning curve."""

    unlabelled_rows: int
    rows: int
    metric: str
    gain: float
    is_worth_it: bool


@dataclass(frozen=True)
class Noise:
    """What the run learned about the labels. The intervals need rows that were checked at random."""

    chances: bool  # whether the lists' confidences are chances, or only a ranking
    trained_on_chances: bool
    verified_rows: int
    checked_rows: int  # the verified rows whose first labels are known, or that had none
    random_rows: int  # the checked rows that were listed as random
    score: Interval | None  # on the true labels
    verified_score: float | None  # in its place: on the verified rows alone, however they were picked
    false_share: Interval | None  # of the given tags or classes
    forgotten_share: Interval | None  # of the true tags
    errors_left: float | None  # as expected in the rows that are not verified
    worth_checking: bool
    unattended_rows: float | None  # the share that needs no review at ``unattended_accuracy``, if any
    precision_measured_on: str
    doubted: bool = True  # false where nothing speaks against the given classes, and no suspects are listed
    unattended_accuracy: float | None = None  # none in earlier releases, which promised only a precision
    answered_rows: float | None = (
        None  # the share that gets an answer at the stored precision, if there is one
    )
    outlook: Outlook | None = None

    @property
    def routed_rows(self) -> float | None:
        return self.unattended_rows if self.unattended_accuracy else None


@dataclass(frozen=True)
class Explained:
    folds: int  # that the features were measured on; 0 where time allowed for none
    clear: Sequence[str]  # the first of the features that matter beyond chance
    clear_count: int
    refitted: str  # the method that the views' worth is of
    lacks_refits: bool = False  # some of those fits are missing
    planned_folds: int = 0  # more than ``folds`` where time ran out
    alone: Sequence[str] = ()  # the first of the columns that go with the answer on their own


@dataclass(frozen=True)
class Outcome:
    """What is predicted."""

    columns: Sequence[str]  # for a time to an event, the duration's and the event's
    outputs: int
    event: str = ""  # the rarer of two classes, or the values that were named as the event
    events: int | None = None
    horizons: Sequence[float] = ()
    median_follow_up: float | None = None  # by the reverse Kaplan–Meier estimate


@dataclass(frozen=True)
class DataSummary:
    name: str
    fingerprint: str
    rows: int
    features: int
    warnings: list[str]
    notes: Sequence[str] = ()
    outcome: Outcome | None = None
    excluded: Sequence[str] = ()  # the files' columns that have no use
    group_column: str | None = None
    incomplete_rows: int | None = None  # that lack a view or a number
    has_text: bool = True
    views: int | None = None  # as the files and flags declare them


@dataclass(frozen=True)
class MlflowRun:
    tracking_uri: str
    experiment_id: str | None
    run_id: str | None


@dataclass(frozen=True)
class Summary:
    """A field that a later release adds needs a default, so that earlier runs still open."""

    task: str
    metric: str
    higher_is_better: bool
    best: ScoredTrial
    ensemble: list[Member]  # empty unless the model is a blend
    ensemble_lead: float
    holdout: Mapping[str, float]
    estimate: Estimate | None
    trials: Mapping[str, int]  # by state
    leaderboard: list[Leader | FailedMethod]
    cv_measured_on: str
    folds: int
    ensemble_allowed: bool
    too_costly: list[str]
    model_needs_trust: bool
    data: DataSummary
    versions: Mapping[str, str]
    mlflow: MlflowRun | None = None
    noise: Noise | None = None  # none for numbers
    splits: Splits = Splits()
    subsample: Subsample | None = None
    out_of_time: Sequence[str] = ()  # the methods that time kept from completing a trial
    behind: Sequence[str] = ()  # those that completed none, and were the worst on the first fold
    picked: bool = False  # ``best`` is the trial that the user asked for, whatever its rank
    explained: Explained | None = None  # none unless it was asked for
    encoders: Mapping[str, str] = field(default_factory=dict)  # the revision of each, by name
    kept_rows: str | None = None  # what the model holds of its training rows, in words; empty if nothing
    promised: Mapping[str, float] = field(default_factory=dict)  # --accuracy or --precision
    all_rows: AllRows | None = None
    seconds_needed: float | None = None  # the --time that would have sufficed, where this one did not
    subgroup_columns: Sequence[str] = ()
    reference: Reference | None = None
    has_equation: bool = False  # a linear model is as good as the best, and equation.csv has it

    @property
    def assessed_by(self) -> str:
        return (self.estimate and self.estimate.metric) or self.metric

    @property
    def is_of_all_rows(self) -> bool:
        """Whether the model learned in blocks, and so is none of the trials' own."""
        return bool(self.all_rows and self.all_rows.learner)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """Raises pydantic's ValidationError where a field is missing, or of another type."""
        return TypeAdapter(cls).validate_python(stored)
