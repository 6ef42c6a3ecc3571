# Accuracy against the share of hidden views, on sets whose views are real ones.
methods: [{name: gorr-joint, method: gorr, fixed: {kernel: joint}}, gorr, momap, hdama, mean-fill, late-fusion]
metrics: [accuracy]
folds: 3
trials: 1
data:
  - {files: $DISTPML_DATA/multiview/Handwritten.mat, drop_views: &shares [0.1, 0.3, 0.5, 0.7]}
  - {files: $DISTPML_DATA/multiview/MSRC_v1.mat, drop_views: *shares}
