name: centroids
method: centroids
fixed: {scaling: keep, features.most_terms: 200000}
search:
  most_features: {low: 50, high: 500, log: true}
  features.rarity: {low: 0.0, high: 1.0}
start:
  most_features: 200
  features.rarity: 1.0
