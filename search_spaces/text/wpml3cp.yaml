name: wpml3cp
method: wpml3cp
rounds: max_iter
fixed: {scaling: keep, max_iter: 6}
search:
  alpha: {low: 0.2, high: 4.0, log: true}
  selection: {low: 1.0, high: 40.0, log: true}
  sparsity: {low: 0.4, high: 1.2, log: true}
  contrast: {low: 0.4, high: 2.0, log: true}
  features.rarity: {low: 0.0, high: 1.0}
  features.characters: {low: 0.5, high: 2.0, log: true}
start:
  alpha: 1.0
  selection: 5.0
  sparsity: 0.8
  contrast: 1.0
  features.rarity: 0.5
  features.characters: 1.0
