# Figure 2 of the WPML³CP paper: its β₁ to β₄, one at a time. A zero removes the term.
# The parameters here are free of the data's scale, so their ranges are not the paper's.
methods:
  - method: wpml3cp
    sweep:
      manifold: [0, 0.05, 0.5, 5]
      alpha: [0.12, 1.2, 12, 120]
      low_rank: [0, 0.01, 0.1, 0.5]
      sparsity: [0, 0.2, 0.8, 3]
metrics: [average_precision, macro_f1]
folds: 3
trials: 1
data:
  - {name: mirflickr, files: $DISTPML_DATA/pml/mirflickr_5000.mat}
  - $DISTPML_DATA/pml/YeastCC.mat
