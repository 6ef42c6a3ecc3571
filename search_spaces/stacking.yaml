name: stacking
method: stacking
search:
  ridge: {low: 0.1, high: 10.0, log: true}
  cleaning: {low: 0.0, high: 1.0}
  trees: {low: 0.0, high: 1.0}
  learning_rate: {low: 0.02, high: 0.15, log: true}
  max_leaf_nodes: {low: 4, high: 32, log: true}
