from edge.video.recordings.names import natural_order as natural_order
