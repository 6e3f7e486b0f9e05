"""Who held each ID, and when."""
