name: kernel-ridge
method: kernel-ridge
fixed: {scaling: keep, kernel: gaussian, exact_rows: 11000}
search:
  alpha: {low: 0.01, high: 1.0, log: true}
  kernel_width: {low: 0.7, high: 6.0, log: true}
  focus: {low: 0.2, high: 1.2}
  cleaning: {low: 0.0, high: 1.0}
  features.rarity: {low: 0.0, high: 1.0}
  features.characters: {low: 0.5, high: 2.0, log: true}
start:
  alpha: 0.08
  kernel_width: 2.0
  focus: 0.6
  cleaning: 0.0
  features.rarity: 0.5
  features.characters: 1.0
