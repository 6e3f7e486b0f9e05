from edge.video.recordings.files import duration_s as duration_s
from edge.video.recordings.files import open_video as open_video
