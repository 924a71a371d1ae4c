"""From cells to numbers, dates, categories, features and labels."""
