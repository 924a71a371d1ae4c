"""Tasks on labels and on links, each with the supervised objective that trains a head for it."""
