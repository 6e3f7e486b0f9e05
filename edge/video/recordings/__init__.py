"""Video files and folders of frames: find them, date them and play them."""
