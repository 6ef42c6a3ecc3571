name: shortlist
method: shortlist
fixed: {scaling: keep, features.most_terms: 200000}
search:
  alpha: {low: 0.05, high: 3.0, log: true}
  max_iter: {low: 2, high: 4}
  most_features: {low: 50, high: 800, log: true}
  features.rarity: {low: 0.0, high: 1.0}
start:
  alpha: 0.3
  max_iter: 2
  most_features: 200
  features.rarity: 1.0
