name: boosted-cox
method: boosted-cox
fixed: {features.components: 16, features.scores: true}
search:
  num_leaves: {low: 2, high: 32, log: true}
  min_data_in_leaf: {low: 5, high: 60, log: true}
  feature_fraction: {low: 0.1, high: 1.0}
  lambda_l2: {low: 1.0, high: 100.0, log: true}
  extra_trees: {choices: [true, false]}
portfolio:
  - {num_leaves: 3, extra_trees: false}
