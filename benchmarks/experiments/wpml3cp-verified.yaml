# PML-MD cannot run without verified rows, so it has a table of its own, in which all methods get the same 5%.
methods: [wpml3cp, pml-md, ridge]
metrics: [average_precision, average_precision_all_rows, coverage, ranking_loss, macro_f1, micro_f1]
folds: 5
trials: 1
data:
  - {name: mirflickr, files: $DISTPML_DATA/pml/mirflickr_5000.mat, verify: 0.05}
  - &noisy
    name: birds
    files: [$DISTPML_DATA/multilabel/mulan/birds-train.arff, $DISTPML_DATA/multilabel/mulan/birds-test.arff]
    false_labels: 1
    verify: 0.05
  - {<<: *noisy, name: genbase, files: $DISTPML_DATA/multilabel/mulan/genbase.arff}
  - {<<: *noisy, name: medical, files: $DISTPML_DATA/multilabel/mulan/medical.arff}
