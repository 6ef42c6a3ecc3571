"""Fine-tuning the encoder of a text."""
