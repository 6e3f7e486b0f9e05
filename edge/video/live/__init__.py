"""Cameras that stream: connect, receive, and keep up."""

from edge.video.live.camera import LiveCamera as LiveCamera
