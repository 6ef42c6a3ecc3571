name: ridge
method: ridge
fixed: {scaling: keep, precondition: true}
search:
  alpha: {low: 0.3, high: 5.0, log: true}
  features.rarity: {low: 0.0, high: 1.0}
  features.characters: {low: 0.5, high: 2.0, log: true}
start:
  alpha: 1.0
  features.rarity: 0.5
  features.characters: 1.0
