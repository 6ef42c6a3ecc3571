name: label-stacking
method: label-stacking
fixed: {scaling: keep}
search:
  alpha: {low: 0.4, high: 5.0, log: true}
  focus: {low: 0.3, high: 0.9}
  second_alpha: {low: 3.0, high: 60.0, log: true}
  trees: {low: 0.2, high: 0.7}
  features.rarity: {low: 0.0, high: 1.0}
  features.characters: {low: 0.5, high: 2.0, log: true}
start:
  alpha: 1.5
  focus: 0.6
  second_alpha: 15.0
  trees: 0.4
  features.rarity: 0.5
  features.characters: 1.0
