"""One module or folder for each file format. `skgaze.read` is the way to all of them."""
