name: extra-trees
method: extra-trees
rounds: n_estimators
search:
  max_features: {low: 0.05, high: 0.8, log: true}
  min_samples_leaf: {low: 1, high: 10, log: true}
