name: stacking
method: stacking
fixed: {scaling: keep}
search:
  ridge: {low: 0.3, high: 4.0, log: true}
  focus: {low: 0.0, high: 0.6}
  cleaning: {low: 0.0, high: 1.0}
  trees: {low: 0.0, high: 1.0}
  learning_rate: {low: 0.03, high: 0.12, log: true}
  max_leaf_nodes: {low: 4, high: 32, log: true}
  features.rarity: {low: 0.0, high: 1.0}
  features.characters: {low: 0.5, high: 2.0, log: true}
start:
  ridge: 1.0
  focus: 0.2
  cleaning: 1.0
  trees: 0.7
  learning_rate: 0.05
  max_leaf_nodes: 15
  features.rarity: 0.5
  features.characters: 1.0
