"""Named columns of numbers or text, and how people spell what is in their cells."""
