name: boosted-trees
method: boosted-trees
rounds: max_iter
search:
  learning_rate: {low: 0.03, high: 0.3, log: true}
  max_leaf_nodes: {low: 4, high: 48, log: true}
  min_samples_leaf: {low: 4, high: 40, log: true}
  max_features: {low: 0.1, high: 1.0, log: true}
