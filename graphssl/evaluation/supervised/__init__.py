"""The objectives that train a head on labels or links."""
