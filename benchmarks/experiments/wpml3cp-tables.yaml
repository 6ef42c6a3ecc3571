# Tables 2 to 4 of the WPML³CP paper: five folds, candidates as shipped or 50 to 150% false labels.
# Every method has its defaults, as the paper's rivals have. `--trials 20` tunes them all alike.
methods: [wpml3cp, pamb, glc, pml-ni, pml-lrs, particle-map, particle-vls, ridge]
metrics:
  [average_precision, average_precision_all_rows, coverage, ranking_loss, macro_f1, micro_f1, micro_f1_true_count]
folds: 5
trials: 1
data:
  - {files: $DISTPML_DATA/pml/YeastBP.mat, skip: &costly [pamb, particle-map, particle-vls]}
  - {files: $DISTPML_DATA/pml/YeastCC.mat, skip: *costly}
  - {files: $DISTPML_DATA/pml/YeastMF.mat, skip: *costly}
  - {name: mirflickr, files: $DISTPML_DATA/pml/mirflickr_5000.mat}
  - name: birds
    files: [$DISTPML_DATA/multilabel/mulan/birds-train.arff, $DISTPML_DATA/multilabel/mulan/birds-test.arff]
    false_labels: &levels [0.5, 1, 1.5]
  - {files: $DISTPML_DATA/multilabel/mulan/genbase.arff, false_labels: *levels}
  - {files: $DISTPML_DATA/multilabel/mulan/medical.arff, false_labels: *levels}
  - {name: entertainment, files: $DISTPML_DATA/multilabel/mat/Entertainment_5000.mat, false_labels: *levels}
