name: cox
method: cox
search:
  spread: {low: 0.1, high: 0.4, log: true}
  firmness: {low: 0.3, high: 3.0, log: true}
