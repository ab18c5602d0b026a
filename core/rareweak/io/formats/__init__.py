"""One module for each format. `rareweak.io.registry` lists them."""
