#!/usr/bin/python3
"""Serves a camera with its objects drawn in, at rtsp://HOST:PORT/video.

It needs Debian's python3-gi and gir1.2-gst-rtsp-server-1.0. SOURCE may name another source.
"""

import argparse
import os
import sys

import gi

gi.require_versions({"Gst": "1.0", "GstRtspServer": "1.0"})
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument(
    "--address", default="127.0.0.1", help="0.0.0.0 lets anyone on the network watch"
)
parser.add_argument("--port", default="8554")
arguments = parser.parse_args()


def set_model(_: GstRtspServer.RTSPMediaFactory, media: GstRtspServer.RTSPMedia) -> None:
    media.get_element().get_by_name("infer").set_property("model-file", arguments.model)


if not os.path.isfile(arguments.model):
    sys.exit(f"error: there is no file {arguments.model}\n  Give one that `npu compile` wrote.")
Gst.init(None)
source = os.environ.get("SOURCE", "v4l2src ! decodebin ! videoconvert")
factory = GstRtspServer.RTSPMediaFactory()
factory.set_shared(True)
factory.set_launch(
    f"( {source} ! npuinfer name=infer ! npunms ! nputrack"
    " ! npuoverlay ! videoconvert ! video/x-raw,format=I420"
    " ! x264enc tune=zerolatency speed-preset=ultrafast key-int-max=30 ! rtph264pay name=pay0 )"
)
factory.connect("media-configure", set_model)
server = GstRtspServer.RTSPServer(address=arguments.address, service=arguments.port)
server.get_mount_points().add_factory("/video", factory)
if not server.attach(None):
    sys.exit(f"error: cannot listen on port {arguments.port}\n  Choose another with --port.")
print(f"rtsp://{arguments.address}:{server.get_bound_port()}/video", flush=True)
GLib.MainLoop().run()
