"""Draws the video of the README's picture, which is ours to publish: draw_street.py street.avi"""

import sys

import cv2
import numpy as np

WIDTH, HEIGHT, FINE = 960, 440, 3  # It is drawn FINE times as large, and then shrunk.
COATS = [(60, 50, 150), (120, 80, 40), (45, 45, 45), (70, 120, 60), (200, 200, 205), (40, 140, 200)]
WALKERS = [
    (90, 300, 1),
    (620, 290, -1),
    (440, 330, 1),
    (800, 365, -1),
    (250, 400, 1),
    (560, 420, -1),
]

Color = tuple[int, ...]


def draw_street() -> np.ndarray:
    canvas = np.full((HEIGHT * FINE, WIDTH * FINE, 3), (150, 156, 160), np.uint8)
    for left, shade in zip(range(0, WIDTH, 240), (0, 25, -15, 12), strict=True):
        canvas[: 230 * FINE, left * FINE : (left + 240) * FINE] = np.add((140, 165, 190), shade)
        for x in range(left + 25, left + 220, 70):
            for y in (20, 115):
                canvas[y * FINE : (y + 62) * FINE, x * FINE : (x + 46) * FINE] = (130, 105, 85)
    for y in (230, 262, 302, 352, 414):
        canvas[y * FINE : (y + 1) * FINE] = (125, 130, 134)
    return canvas


def draw_walker(canvas: np.ndarray, x: float, ground: float, swing: float, coat: Color) -> None:
    size = (ground - 130) * 0.8 * FINE

    def limb(color: Color, width: float, *joints: tuple[float, float]) -> None:
        points = np.array([(x * FINE + u * size, ground * FINE - v * size) for u, v in joints])
        for shade, share in ((0.7, 1.0), (1.0, 0.7)):
            tone = [shade * value for value in color]
            cv2.polylines(canvas, [points.astype(np.int32)], False, tone, int(width * share * size))

    skin = (130, 160, 210)
    limb((130, 134, 138), 0.04, (-0.12, 0), (0.2, 0))
    for side in (-1, 1):
        step = side * swing
        foot = 0.05 * side + 0.09 * step
        limb(
            (85, 60, 45),
            0.085,
            (0.045 * side, 0.5),
            (0.05 * side + 0.05 * step, 0.28),
            (foot, 0.07),
        )
        limb((30, 30, 30), 0.05, (foot - 0.01, 0.02), (foot + 0.04, 0.02))
        hand = (0.145 * side - 0.04 * step, 0.47)
        limb(skin, 0.042, hand, (hand[0], 0.44))
        limb(coat, 0.06, (0.095 * side, 0.79), (0.135 * side, 0.64), (hand[0], 0.5))
    limb(skin, 0.05, (0, 0.82), (0, 0.88))
    limb(coat, 0.19, (0, 0.57), (0, 0.74))
    limb((35, 45, 60), 0.105, (0, 0.93), (0, 0.95))
    limb(skin, 0.085, (0.004, 0.895), (0.004, 0.92))


def main(path: str) -> None:
    video = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"MJPG"), 10, (WIDTH, HEIGHT))
    for frame in range(24):
        canvas = draw_street()
        for index, ((x, ground, way), coat) in enumerate(zip(WALKERS, COATS, strict=True)):
            draw_walker(canvas, x + 3 * way * frame, ground, np.sin(frame / 2 + index), coat)
        video.write(cv2.resize(canvas, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA))
    video.release()


if __name__ == "__main__":
    main(sys.argv[1])
