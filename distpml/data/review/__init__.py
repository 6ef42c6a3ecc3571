"""What people say of the rows: the checked list, annotators' votes, and the excerpts that they judge by."""
