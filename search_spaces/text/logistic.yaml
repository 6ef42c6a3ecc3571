name: logistic
method: logistic
rounds: max_iter
fixed: {scaling: keep, precondition: true, max_iter: 25}
search:
  alpha: {low: 0.03, high: 1.5, log: true}
  false_share: {low: 0.0, high: 0.5}
  focus: {low: 0.2, high: 0.8}
  features.rarity: {low: 0.0, high: 1.0}
  features.characters: {low: 0.5, high: 2.0, log: true}
start:
  alpha: 0.4
  false_share: 0.0
  focus: 0.5
  features.rarity: 0.5
  features.characters: 1.0
