# The RMSE lines of the GORR paper's Table II. It does not say what was regressed; here it is the class, as 0 or 1.
# MOMAP maps class by class, so it has no form for regression.
methods:
  - {name: gorr-joint, method: gorr, fixed: {kernel: joint}}
  - gorr
  - hdama
  - {name: hdama-padded, method: hdama, fixed: {pad: zeros}}
  - nmf
  - dlfm
  - mean-fill
  - late-fusion
metrics: [rmse]
folds: 5
trials: 1
data:
  - &regressed
    name: wdbc
    files: demo:wdbc
    map_views: [60, 90]
    drop_views: 0.5
    one_label: balanced
    task: regression
  - {<<: *regressed, name: cal500, files: $DISTPML_DATA/multilabel/mulan/cal500.arff, map_views: [49, 70]}
  - {<<: *regressed, name: yeast, files: $DISTPML_DATA/multilabel/mulan/yeast.arff, map_views: [85, 113]}
  - &wide
    <<: *regressed
    name: medical
    files: $DISTPML_DATA/multilabel/mulan/medical.arff
    map_views: [1161, 1620]
    skip: [nmf, dlfm]  # they would take most of the time
  - {<<: *wide, name: enron, files: $DISTPML_DATA/multilabel/mulan/enron.arff, map_views: [974, 1111]}
  - {<<: *wide, name: slashdot, files: $DISTPML_DATA/multilabel/meka/SLASHDOT-F.arff, map_views: [981, 1220]}
