"""Message-passing layers, one file each. `graphssl.config.registry` names them."""
