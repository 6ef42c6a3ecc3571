name: survival-forest
method: survival-forest
fixed: {features.components: 16, features.scores: true}
search:
  min_samples_leaf: {low: 3, high: 30, log: true}
  max_features: {low: 0.1, high: 0.7, log: true}
