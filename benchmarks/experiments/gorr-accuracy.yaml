# Tables II and III of the GORR paper: two mapped views of the paper's widths, half the views hidden, ten folds.
# The paper does not say how a set of labels became one class, so the most balanced label is predicted.
# The paper pads MOMAP's and HDAMA's missing views with zeros. They also run as they do by default, skipping them.
methods:
  - {name: gorr-joint, method: gorr, fixed: {kernel: joint}}
  - gorr
  - momap
  - {name: momap-padded, method: momap, fixed: {pad: zeros}}
  - hdama
  - {name: hdama-padded, method: hdama, fixed: {pad: zeros}}
  - nmf
  - dlfm
  - mean-fill
  - late-fusion
metrics: [accuracy, auc]
folds: 10
trials: 1
data:
  - {name: wdbc, files: "demo:wdbc", map_views: [60, 90], drop_views: 0.5}
  - &labelled
    files: $DISTPML_DATA/multilabel/mulan/cal500.arff
    map_views: [49, 70]
    drop_views: 0.5
    one_label: balanced
  - {<<: *labelled, files: $DISTPML_DATA/multilabel/mulan/yeast.arff, map_views: [85, 113]}
  - {<<: *labelled, files: $DISTPML_DATA/multilabel/mulan/medical.arff, map_views: [1161, 1620]}
  - {<<: *labelled, files: $DISTPML_DATA/multilabel/mulan/enron.arff, map_views: [974, 1111]}
  - {<<: *labelled, files: $DISTPML_DATA/multilabel/meka/SLASHDOT-F.arff, map_views: [981, 1220], name: slashdot, skip: [nmf, dlfm]}
