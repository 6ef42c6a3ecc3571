"""WPML³CP: Wasserstein partial multi-label learning with dual label correlation perspectives."""

from dataclasses import fields
from typing import Any, ClassVar

import numpy as np

from distpml.methods.labels.base import LabelMethod
from distpml.methods.labels.parameters import COUNT, NOT_NEGATIVE, POSITIVE, SHARE, one_of
from distpml.methods.labels.wpml3cp_solver import Settings, Solver
from distpml.numerics.arrays import Array, Matrix

_REHEARSAL_SLACK = 10  # the scores' scale settles long before the objective does


class WPML3CP(LabelMethod):
    """Learns from given labels of which some are false (after Li et al., "WPML³CP").

    The given labels Y are split into a low-rank part Q and a sparse part E. A linear model is fitted to Q
    under an optimal-transport loss, in which confusing correlated labels costs less. Every parameter is
    free of the features' units and of the number of rows. docs/reference/wpml3cp.md gives the objective.
    If ``fit`` gets ``chances`` that the labels are true, it learns those, so a label need not be given.

    Parameters
    ----------
    alpha : The penalty on the weights (the paper's β₂), on the scale of ridge regression's.
    selection : Bends that penalty from squares (0) towards absolute values, which favours few features.
    manifold : Draws the weights of correlated labels together (β₁), as a multiple of ``alpha``.
    low_rank : The nuclear norm of Q (β₃), as a share of Y's largest singular value.
    sparsity : The L1 norm of E (β₄). A candidate is doubted once its score falls short of 1 by this much.
    loss : "divergence" (the Sinkhorn divergence), "entropic" (the paper's) or "euclidean".
    sharpness : The inverse of the entropic blur (λ).
    contrast : Multiplies Q and the scores before their softmax. The paper has 1.
    count_weight : The weight of the error in a row's number of labels, which a softmax cannot see.
    prototypes : "centred" or "uncentred" (the paper's) features, for the first label correlation.
    correlation : The first label correlation, as a share of the prototypes' cosines. The paper has 1.
    correlation_step : The most that an entry of it moves in the first round, halved in each further one.
        0 keeps it fixed.
    solver : "lbfgs" or "adam" (the paper's, which needs a larger ``max_iter``).
    max_iter, tol : Stop after this many rounds, or when one's steps on the weights add under this share
        to the progress so far.
    scaling : "standard" standardises each column, but only rescales one that is mostly zero. "auto" then
        damps outliers by asinh, and gives unit length to the rows of a matrix that is over 75% zeros.
        "tf-idf" suits counts. These and "none" end at a total variance of 1; "keep" changes nothing.
    kernel, kernel_width, kernel_components : "rbf" fits on an approximate RBF map with that many landmarks.
    calibration_rows : The least rows to hold out, in further fits, for placing the cut between predicted
        labels and the rest. 0 saves those fits: rankings stay the same, and label sets get worse.
    random_state : Chooses those rows and the landmarks.

    Attributes
    ----------
    confidences_ : (rows, labels). The estimated probability that each training candidate is true.
    label_correlation_ : (labels, labels), symmetric, between 0 and 1.
    coef_, intercept_ : (labels, features) and (labels,), for the scaled features.
    history_, n_iter_ : The objective in each round, and the number of rounds.
    stop_reason_ : "converged" or "max_iter".

    Examples
    --------
    >>> from distpml import WPML3CP, load_dataset
    >>> data = load_dataset("demo:labels")
    >>> model = WPML3CP().fit(data.X[:600], data.y[:600])
    >>> model.predict(data.X[600:603]).shape == data.y[600:603].shape
    True

    It never saw the true labels, yet it trusts the true candidates more than the false ones:

    >>> true, false = data.truth[:600] == 1, data.y[:600] > data.truth[:600]
    >>> bool(model.confidences_[true].mean() > 0.7 > 0.3 > model.confidences_[false].mean())
    True
    """

    _takes_chances: ClassVar = True
    _allowed: ClassVar = {
        "alpha": POSITIVE,
        "selection": NOT_NEGATIVE,
        "manifold": NOT_NEGATIVE,
        "low_rank": NOT_NEGATIVE,
        "sparsity": NOT_NEGATIVE,
        "loss": one_of("divergence", "entropic", "euclidean"),
        "sharpness": POSITIVE,
        "contrast": POSITIVE,
        "count_weight": NOT_NEGATIVE,
        "prototypes": one_of("centred", "uncentred"),
        "correlation": SHARE,
        "correlation_step": SHARE,
        "solver": one_of("lbfgs", "adam"),
        "max_iter": COUNT,
        "tol": NOT_NEGATIVE,
    }

    def __init__(
        self,
        alpha: float = 1.2,
        *,
        selection: float = 5.0,
        manifold: float = 0.05,
        low_rank: float = 0.01,
        sparsity: float = 0.8,
        loss: str = "divergence",
        sharpness: float = 15.0,
        contrast: float = 0.5,
        count_weight: float = 1.0,
        prototypes: str = "centred",
        correlation: float = 0.3,
        correlation_step: float = 0.05,
        solver: str = "lbfgs",
        max_iter: int = 20,
        tol: float = 0.005,
        scaling: str = "auto",
        kernel: str = "linear",
        kernel_width: float = 1.0,
        kernel_components: int = 1000,
        calibration_rows: int = 500,
        random_state: Any = 0,
    ) -> None:
        self.alpha = alpha
        self.selection = selection
        self.manifold = manifold
        self.low_rank = low_rank
        self.sparsity = sparsity
        self.loss = loss
        self.sharpness = sharpness
        self.contrast = contrast
        self.count_weight = count_weight
        self.prototypes = prototypes
        self.correlation = correlation
        self.correlation_step = correlation_step
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.scaling = scaling
        self.kernel = kernel
        self.kernel_width = kernel_width
        self.kernel_components = kernel_components
        self.calibration_rows = calibration_rows
        self.random_state = random_state

    def _fit(self, X: Matrix, Y: Array) -> None:
        solver = Solver(
            X, Y, Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})
        )
        if self._is_near_euclidean():
            solver.warm_up()
        history: list[float] = []
        self.stop_reason_ = "max_iter"
        for _ in range(self.max_iter):
            history.append(solver.run_round())
            progress = abs(solver.first_objective - history[-1])
            # Q and E creep on for long after they have stopped moving W, which alone makes predictions.
            if len(history) > 1 and abs(solver.weight_gain) <= self.tol * progress:
                self.stop_reason_ = "converged"
                break
        W, self.intercept_ = solver.linear_model()
        self.coef_ = W.T
        self.history_ = np.array(history)
        self.n_iter_ = len(history)
        self.label_correlation_ = solver.C

    def _rehearse(self, X: Matrix, Y: Array, **per_row: Array) -> None:
        if self._is_near_euclidean():
            self.loss = "euclidean"
            self.correlation_step = 0.0
            self.tol = _REHEARSAL_SLACK * self.tol
        self._fit(X, Y)

    def _is_near_euclidean(self) -> bool:
        """The entropic loss has another minimum, and Adam needs all its rounds."""
        return self.loss == "divergence" and self.solver == "lbfgs"

    def _describe(self, X: Matrix, Y: Array) -> None:
        believed = Y if self.from_chances_ else self.label_rule_.separate_confidences(self._score(X), Y)
        self.confidences_ = believed.astype(X.dtype)
