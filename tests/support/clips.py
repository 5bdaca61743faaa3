"""The same pictures, stored as phones and cameras store video."""

import struct

from command import call

# By name: FFmpeg's filter, the pixel format, and the track's matrix, which undoes the filter.
FORMS = {
    "upright": ("null", "yuv420p", (1, 0, 0, 1)),
    "portrait": ("transpose=clock", "yuv420p", (0, -1, 1, 0)),
    "other_portrait": ("transpose=cclock", "yuv420p", (0, 1, -1, 0)),
    "upside_down": ("hflip,vflip", "yuv420p", (-1, 0, 0, -1)),
    "anamorphic": ("scale=iw/2:ih", "yuv420p", (1, 0, 0, 1)),
    "anamorphic_rows": ("scale=iw:ih/2", "yuv420p", (1, 0, 0, 1)),
    "anamorphic_portrait": ("transpose=clock,scale=iw/2:ih", "yuv420p", (0, -1, 1, 0)),
    "ten_bits": ("null", "yuv420p10le", (1, 0, 0, 1)),
    "twelve_bits": ("null", "yuv444p12le", (1, 0, 0, 1)),
    "four_two_two": ("null", "yuv422p", (1, 0, 0, 1)),
}
# GStreamer 1.22's demuxer gives no tag for these.
MIRRORED = {
    "mirrored": ("hflip", "yuv420p", (-1, 0, 0, 1)),
    "flipped": ("vflip", "yuv420p", (1, 0, 0, -1)),
    "transposed": ("transpose=cclock_flip", "yuv420p", (0, 1, 1, 0)),
}


def ffmpeg(*words):
    call("ffmpeg", "-y", "-v", "error", *words)


def write_clip(pictures, form, folder, count=4):
    """`pictures` is a glob. The clip is 640 × 480 when it is shown."""
    filters, pixels, matrix = (FORMS | MIRRORED)[form]
    path = folder / f"{form}.mp4"
    ffmpeg(
        *("-pattern_type", "glob", "-i", pictures, "-frames:v", count, "-pix_fmt", pixels),
        *("-vf", f"scale=640:480,setsar=1,{filters}", "-crf", 10, "-preset", "veryfast"),
        *("-c:v", "libx265" if "12" in pixels else "libx264", path),
    )
    stored = bytearray(path.read_bytes())
    a, b, c, d = (entry << 16 for entry in matrix)
    struct.pack_into(">5i", stored, stored.rindex(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(stored)
    return path
