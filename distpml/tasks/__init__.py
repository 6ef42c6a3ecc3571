"""What is learned: sets of labels, a class or a number. Each task is one object."""
