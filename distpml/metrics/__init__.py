"""How answers are scored. The metrics agree with scikit-learn's, but are vectorised and check nothing."""
