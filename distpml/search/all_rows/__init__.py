"""Where the trials run on a sample: the model that then learns from every row, block by block."""
