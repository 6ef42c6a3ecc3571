name: mean-fill
method: mean-fill
fixed: {scaling: keep}
search:
  ridge: {low: 0.02, high: 3.0, log: true}
  features.rarity: {low: 0.0, high: 1.0}
  features.characters: {low: 0.5, high: 2.0, log: true}
start:
  ridge: 0.2
  features.rarity: 0.5
  features.characters: 1.0
