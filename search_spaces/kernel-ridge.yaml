name: kernel-ridge
method: kernel-ridge
search:
  alpha: {low: 0.08, high: 4.0, log: true}
  kernel: {choices: [exponential, gaussian]}
  kernel_width: {low: 0.2, high: 3.0, log: true}
  focus: {low: 0.0, high: 1.0}
  cleaning: {low: 0.0, high: 1.0}
  scaling: {choices: [auto, tf-idf]}
portfolio:
  - {alpha: 0.54, kernel: gaussian, kernel_width: 2.5, focus: 0.36, cleaning: 0.57}
  - {alpha: 0.3, kernel_width: 0.68, focus: 0.8, cleaning: 0.23}
