"""Pretrained models that turn texts and images into vectors. The only package that imports PyTorch."""
