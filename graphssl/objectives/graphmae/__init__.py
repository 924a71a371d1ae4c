"""GraphMAE: rebuild masked nodes' features from their neighbours."""
