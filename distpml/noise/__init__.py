"""What the given labels, and a review of some rows, say about the true labels.

A cell is one label of one row. A score is unseen if the fit that gave it was not trained on its row.

- `review` holds the labels before and after the review.
- `beliefs` says how far each cell is believed. Without a review, `ranking` only puts the cells in order.
- `learner` turns verified rows into chances, with the `cell_model` and its `cues`.
- `listing` picks the rows to check next. With a pool, `queue` does, by their `likeness`.
- `shares` estimates how many labels are wrong.
"""
