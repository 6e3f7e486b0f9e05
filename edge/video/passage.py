"""Moved to edge.video.tracking.tracklet."""

from edge.video.tracking.tracklet import Tracklet

Passage = Tracklet
