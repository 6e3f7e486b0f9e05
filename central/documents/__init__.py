"""Pages that open with no server, and the style and macros that the console shares with them."""
