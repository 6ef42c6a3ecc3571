"""Tables that are too large to hold: they are read, encoded and scored block by block."""
