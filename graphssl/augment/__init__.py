"""Pure `(key, graph, rate) -> graph` augmentations. They change masks and values, never shapes."""
