name: label-trees
method: label-trees
rounds: n_estimators
search:
  breadth: {low: 1.0, high: 8.0, log: true}
  min_samples_leaf: {low: 1, high: 12, log: true}
