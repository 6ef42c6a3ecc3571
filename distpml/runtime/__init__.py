"""Ray and Tune: the session, trials, fold tasks and clusters. The only package that imports Ray."""
