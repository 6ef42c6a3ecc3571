name: gorr
method: gorr
search:
  kernel: {choices: [linear, rbf, joint]}
  kernel_width: {low: 0.3, high: 4.0, log: true, when: {kernel: [rbf, joint]}}
  ridge: {low: 0.003, high: 1.0, log: true}
  root: {choices: [true, false], when: {kernel: joint}}
  compactness: {low: 0.01, high: 0.6, log: true, when: {kernel: [linear, rbf]}}
  group_lasso: {low: 1.0e-4, high: 0.1, log: true, when: {kernel: [linear, rbf]}}
  reconstruction: {low: 0.5, high: 30.0, log: true, when: {kernel: [linear, rbf]}}
  alone_weight: {low: 0.0, high: 2.0, when: {kernel: [linear, rbf]}}
portfolio:
  - {kernel: joint}
  - {kernel: joint, ridge: 0.3, kernel_width: 2.0}
