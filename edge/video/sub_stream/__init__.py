"""A camera with two streams: track on the small one, and cut the best views of each face from the large one."""
