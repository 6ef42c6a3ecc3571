"""Fine-tuning the encoder of texts or images."""
