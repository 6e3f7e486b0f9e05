"""GStreamer's RTSP server on loopback, for the system's Python: PORT PASSWORD FILE... Prints the port once ready."""

import sys
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

Gst.init(None)
port, password, *files = sys.argv[1:]
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=port)
token, auth = GstRtspServer.RTSPToken(), GstRtspServer.RTSPAuth()
token.set_string("media.factory.role", "viewer")
auth.add_basic(GstRtspServer.RTSPAuth.make_basic("viewer", password), token)
server.set_auth(auth)
for file in map(Path, files):
    codec = "h265" if "h265" in file.stem else "h264"
    factory, rights = GstRtspServer.RTSPMediaFactory(), GstRtspServer.RTSPPermissions()
    factory.set_launch(f'filesrc location="{file}" ! tsdemux ! {codec}parse ! rtp{codec}pay name=pay0 pt=96')
    for right in ("access", "construct"):
        rights.add_permission_for_role("viewer", f"media.factory.{right}", True)
    factory.set_permissions(rights)
    server.get_mount_points().add_factory(f"/{file.stem}", factory)
server.attach(None)
print(server.get_bound_port(), flush=True)  # noqa: T201
GLib.MainLoop().run()
