"""What a model or a pipeline has found."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _library as c
from ._arrays import Owner
from ._library import Error, library, to_text


@dataclass(frozen=True)
class Attribute:
    """What a second model says of a box."""

    label: str
    class_id: int
    score: float


@dataclass(frozen=True)
class Detection:
    """In the pixels of the picture, and clipped to it. What the model does not give is None."""

    label: str
    class_id: int
    score: float
    box: tuple[float, float, float, float]
    """x, y, width and height."""
    keypoints: NDArray[np.float32] | None = field(default=None, compare=False, repr=False)
    """A row of x, y and score for each."""
    mask: NDArray[np.bool_] | None = field(default=None, compare=False, repr=False)
    """The box's pixels, from `mask_origin` on."""
    mask_origin: tuple[int, int] | None = field(default=None, compare=False, repr=False)
    polygon: NDArray[np.float32] | None = field(default=None, compare=False, repr=False)
    """A row of x and y for each corner of an oriented box. They are not clipped."""
    embedding: NDArray[np.float32] | None = field(default=None, compare=False, repr=False)
    text: str | None = None
    text_score: float | None = field(default=None, repr=False)
    track: int | None = field(default=None, repr=False)
    attributes: tuple[Attribute, ...] = field(default=(), repr=False)
    id: int | None = field(default=None, compare=False, repr=False)
    """Its number among those of a buffer."""
    parent_id: int | None = field(default=None, compare=False, repr=False)
    """The `id` of the box in which a second stage has found it."""
    zones: tuple[str, ...] = field(default=(), repr=False)
    """The names of those of `npuevents` that it is in."""


@dataclass(frozen=True)
class Event:
    """What `npuevents` has seen happen. What its type lacks is None."""

    type: str
    """One of appear, disappear, enter, leave, dwell and cross."""
    name: str | None
    """Of the line or the zone."""
    track: int
    label: str
    direction: str | None
    seconds: float | None


def _to_detection(found: c.Detection, result: Owner) -> Detection:
    def floats(address: int, *shape: int) -> NDArray[np.float32] | None:
        return result.view(address, shape, np.float32) if shape[0] else None

    def known(number: int) -> int | None:
        return number if number >= 0 else None

    x, y, width, height = found.mask_box
    has_text = found.text is not None
    return Detection(
        to_text(found.label),
        found.class_id,
        found.score,
        tuple(found.box),
        floats(found.keypoints, found.keypoint_count, 3),
        result.view(found.mask, (height, width), np.bool_) if found.mask else None,
        (x, y) if found.mask else None,
        floats(found.polygon, found.corner_count, 2),
        floats(found.embedding, found.embedding_size),
        to_text(found.text) if has_text else None,
        found.text_score if has_text else None,
        known(found.track),
        tuple(
            Attribute(to_text(each.label), each.class_id, each.score)
            for each in found.attributes[: found.attribute_count]
        ),
        known(found.id),
        known(found.parent_id),
        tuple(map(to_text, found.zones[: found.zone_count])),
    )


def to_detections(result: Owner) -> list[Detection]:
    answer = result.pointer.contents
    found = answer.detections[: answer.detection_count]
    return [_to_detection(each.contents, result) for each in found]


def _read_buffer(buffer: Any) -> Owner:
    if getattr(getattr(buffer, "__gtype__", None), "name", None) != "GstBuffer":
        raise Error(
            f"the buffer is a {type(buffer).__name__}\n"
            "Give a Gst.Buffer, as from sample.get_buffer()."
        )
    # PyGObject hashes a structure as its address.
    return Owner(library.npu_read_buffer(hash(buffer)), library.npu_free_result)


def from_buffer(buffer: Any) -> list[Detection]:
    """The detections on a `Gst.Buffer` that has passed `npunms`, in its picture's stored pixels."""
    return to_detections(_read_buffer(buffer))


def events_from_buffer(buffer: Any) -> list[Event]:
    """The events on a `Gst.Buffer` that has passed `npuevents`."""
    result = _read_buffer(buffer)
    answer = result.pointer.contents
    return [
        Event(
            to_text(each.type),
            each.name and to_text(each.name),
            each.track,
            to_text(each.label),
            each.direction and to_text(each.direction),
            each.seconds if each.seconds >= 0 else None,
        )
        for each in (pointer.contents for pointer in answer.events[: answer.event_count])
    ]
