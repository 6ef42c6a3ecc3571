name: boosted-trees
method: boosted-trees
rounds: max_iter
search:
  learning_rate: {low: 0.05, high: 0.3, log: true}
  max_leaf_nodes: {low: 6, high: 48, log: true}
  min_samples_leaf: {low: 4, high: 40, log: true}
  features.components: {low: 8, high: 64, log: true}
start:
  learning_rate: 0.1
  max_leaf_nodes: 24
  min_samples_leaf: 10
  features.components: 24
