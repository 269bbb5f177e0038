"""Spoils an image as cheap cameras do: dim, backlit, tinted, blurred and noisy."""

import math
from functools import cache

import cv2
import numpy as np

from heeler.core.arrays import Floats, Pixels

BLUR_RADIUS_PX = 6
NOISE_SIDE_PX = 1024


def spoil(image: Pixels, rng: np.random.Generator) -> Pixels:
    image = cv2.LUT(cv2.transform(image, _colour_mix(rng)), _tone_curves(rng))
    if rng.random() < 0.25:
        patches = np.exp2(rng.normal(0, rng.uniform(0, 0.7), (3, 3, 1))).repeat(3, axis=2)
        gains = cv2.resize(patches.astype(np.float32), image.shape[1::-1])
        image = cv2.multiply(image, gains, dtype=cv2.CV_8U)
    if rng.random() < 0.3:
        image = cv2.filter2D(image, -1, _streak(rng))
    if rng.random() < 0.3:
        height_px, width_px = image.shape[:2]
        y, x = rng.integers(NOISE_SIDE_PX - np.array([height_px, width_px]))
        noise = _unit_noise()[y : y + height_px, x : x + width_px]
        image = cv2.addWeighted(image, 1, noise, rng.uniform(0, 9), 0, dtype=cv2.CV_8U)
    return image


def _sometimes(rng: np.random.Generator, low: float, high: float, chance: float) -> float:
    return rng.uniform(low, high) if rng.random() < chance else 0.0


def _colour_mix(rng: np.random.Generator) -> Floats:
    """Other clothes, and from vivid to grey."""
    mix = np.eye(3)
    mix += _sometimes(rng, 0, 1, 0.1) * (np.roll(mix, 1, axis=0) - mix)
    mix += _sometimes(rng, 0, 1, 0.1) * (mix[::-1] - mix)
    greyness = 1.0 if rng.random() < 0.08 else rng.uniform(-0.4, 0.5)
    return mix + greyness * (mix.mean(axis=0) - mix)


def _tone_curves(rng: np.random.Generator) -> Pixels:
    backlight = _sometimes(rng, 0.3, 1.0, 0.12)  # Shadows are crushed while highlights burn out.
    tint_stops = rng.uniform(-0.2, 0.2, 3) * (rng.random() < 0.5)
    stops = rng.uniform(-0.5, 0.5) + _sometimes(rng, -2.5, 1.5, 0.3) + 1.2 * backlight + tint_stops
    gamma = math.exp(rng.uniform(-0.3, 0.3) + backlight)
    tones = np.minimum(np.linspace(0, 1, 256)[:, None] ** gamma * np.exp2(stops), 1)
    tones += _sometimes(rng, 0, 0.4, 0.15) * (rng.uniform(0.3, 1.0) - tones)  # veiling glare
    return (255 * tones[None]).round().astype(np.uint8)


def _streak(rng: np.random.Generator) -> Floats:
    """A Gaussian kernel: poor focus, or motion, which is mostly sideways as a robot turns."""
    across_px = 0.2 + _sometimes(rng, 0.2, 0.8, 0.45)
    along_px = max(across_px, _sometimes(rng, 0.5, 3.2, 0.65))
    angle = rng.normal(0, 0.2) if rng.random() < 0.5 else rng.uniform(0, math.pi)
    radius_px = min(BLUR_RADIUS_PX, math.ceil(2 * along_px))
    y, x = np.mgrid[-radius_px : radius_px + 1, -radius_px : radius_px + 1]
    along = x * math.cos(angle) + y * math.sin(angle)
    across = y * math.cos(angle) - x * math.sin(angle)
    kernel = np.exp(-0.5 * ((along / along_px) ** 2 + (across / across_px) ** 2))
    kernel[kernel < 0.02] = 0  # OpenCV skips the zeros.
    return kernel / kernel.sum()


@cache
def _unit_noise() -> Floats:
    return np.random.default_rng(0).standard_normal((NOISE_SIDE_PX, NOISE_SIDE_PX, 3), np.float32)
