"""Message-passing layers, one file each. `graphssl.settings.registry` names them."""
