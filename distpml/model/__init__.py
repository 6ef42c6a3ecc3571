"""What a search delivers, and how it is stored."""
