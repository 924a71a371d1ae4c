"""Tables, plots, pages and exported files, made from saved results. Nothing here fits or scores a model."""
