"""Process recordings, logs and stills with no broker."""
