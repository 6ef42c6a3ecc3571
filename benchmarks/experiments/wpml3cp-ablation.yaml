# Table 5 of the WPML³CP paper: the Wasserstein loss against the Euclidean one, all else equal.
methods:
  - wpml3cp
  - {name: euclidean, method: wpml3cp, fixed: {loss: euclidean}}
metrics: [average_precision, average_precision_all_rows, coverage, ranking_loss, macro_f1, micro_f1]
folds: 5
trials: 1
data:
  - $DISTPML_DATA/pml/YeastBP.mat
  - $DISTPML_DATA/pml/YeastCC.mat
  - $DISTPML_DATA/pml/YeastMF.mat
  - {name: mirflickr, files: $DISTPML_DATA/pml/mirflickr_5000.mat}
