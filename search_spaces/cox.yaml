name: cox
method: cox
search:
  spread: {low: 0.05, high: 0.4, log: true}
  firmness: {low: 0.3, high: 10.0, log: true}
