"""Cameras that stream: connect, receive, and keep up."""
