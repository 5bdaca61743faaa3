"""Prints what a Raspberry Pi's camera sees, until Ctrl-C: picamera2_loop.py MODEL.npu"""

import contextlib
import sys

from picamera2 import MappedArray, Picamera2

import gstnpu

with (
    gstnpu.Model(sys.argv[1]) as model,
    Picamera2() as camera,
    contextlib.suppress(KeyboardInterrupt),
):
    # What libcamera calls BGR888 has its bytes in the order red, green, blue.
    camera.configure(camera.create_preview_configuration({"format": "BGR888", "size": (1280, 720)}))
    camera.start()
    while True:
        # The model reads the camera's own buffer, which goes back at the end of the block.
        with camera.captured_request() as request, MappedArray(request, "main") as frame:
            found = model.detect(frame.array)
        print([(each.label, round(each.score, 2), each.box) for each in found], flush=True)
