"""Moved to edge.video.tracking.track_builder."""

from edge.video.tracking.track_builder import TrackBuilder


class TrackMaker(TrackBuilder):
    track = TrackBuilder.build
