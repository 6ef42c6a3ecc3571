"""One file per kind of column. A new one needs its line in the catalog."""
