"""Video files and folders of frames: find them, date them and play them."""

from edge.video.recordings.listing import find_recordings as find_recordings
from edge.video.recordings.playback import play as play
