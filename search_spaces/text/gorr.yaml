name: gorr
method: gorr
fixed: {rank: 32, max_iter: 2}
search:
  ridge: {low: 0.02, high: 2.0, log: true}
  group_lasso: {low: 1.0e-4, high: 0.1, log: true}
  alone_weight: {low: 0.0, high: 2.0}
  features.rarity: {low: 0.0, high: 1.0}
start:
  ridge: 0.3
  group_lasso: 1.0e-3
  alone_weight: 0.3
  features.rarity: 0.5
