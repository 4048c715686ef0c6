"""Scores carried between frames, in a file's masks and in playback."""

from time import sleep

import cv2
import numpy as np
import pytest
from flights import pan, pan_matrix, write_video
from toys import COLOURS, patchwork

from overflight.engine.models.catalogue import open_model
from overflight.engine.runtimes.runtime import Runtime
from overflight.engine.video.network import FrameNetwork
from overflight.engine.video.opening import open_footage
from overflight.engine.video.playback import play
from overflight.engine.video.steady import separate_masks, steady_masks

SIZE = (256, 144)


class Jittery(Runtime):
    """The strongest band wins, but for patches of noise that differ at every call, as a real network's doubts do."""

    name = "jittery"

    def __init__(self, noise=0.0, seconds=0.0):
        self.calls, self._noise, self._seconds = 0, noise, seconds

    def __call__(self, pixels):
        self.calls += 1
        sleep(self._seconds)
        noise = np.random.default_rng(int(pixels.sum())).normal(0, 1, (24, 24, 3)).astype(np.float32)
        return (pixels / np.float32(32) + self._noise * cv2.resize(noise, pixels.shape[1::-1])).transpose(2, 0, 1)


def scene(seed, count):
    labels = patchwork(360, 640, 40, seed)
    texture = cv2.resize(np.random.default_rng(seed).integers(0, 40, (45, 80), np.uint8), (640, 360))
    return list(pan(COLOURS[labels] + texture[..., None], labels, count, SIZE))


def filmed(shots):
    return open_footage(write_video("a.mp4", [picture for picture, _ in shots]))


def flicker(masks):
    changed = []
    for number in range(1, len(masks)):
        back = np.linalg.inv(pan_matrix((360, 640), SIZE, number - 1)) @ pan_matrix((360, 640), SIZE, number)
        before = cv2.warpAffine(masks[number - 1], back[:2], SIZE, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
        changed.append(np.mean((before != masks[number])[:90, :240]))
    return np.mean(changed)


def test_masks_flicker_less_and_are_no_worse_with_a_fifth_of_the_network_runs(toy):
    shots = scene(0, 31)
    footage, found = filmed(shots), {}
    for method in (separate_masks, steady_masks):
        runtime = Jittery(noise=3)
        masks = [mask.classes for mask in method(footage, range(31), FrameNetwork(open_model(toy), runtime))]
        right = np.mean([mask == truth for mask, (_, truth) in zip(masks, shots, strict=True)])
        found[method] = (runtime.calls, flicker(masks), right)
    (calls, restless, right), (fewer, calm, still_right) = found.values()
    assert (calls, fewer) == (31, 6) and calm < restless / 2 and still_right >= right


@pytest.mark.parametrize("lengths", [(9, 10), (6, 9), (7, 9), (8, 1, 9)])
def test_nothing_is_carried_across_a_cut(toy, lengths):
    shots = [shot for seed, length in enumerate(lengths) for shot in scene(seed, length)]
    masks = steady_masks(filmed(shots), range(len(shots)), FrameNetwork(open_model(toy), Jittery()))
    assert min(np.mean(mask.classes == truth) for mask, (_, truth) in zip(masks, shots, strict=True)) > 0.93


def test_a_slow_network_costs_overlays_and_never_gives_a_frame_the_wrong_one(toy):
    shots = scene(0, 12) + scene(1, 24)
    network = FrameNetwork(open_model(toy), Jittery(seconds=0.3))
    shown = {frame.index: mask for frame, mask in play(filmed(shots), 0, network, 256, lambda: None)}
    assert list(shown) == sorted(shown) and 35 in shown and shown[0] is not None
    assert None in shown.values()
    assert all(
        np.mean((each.classes != shots[at][1]) & (each.classes != 255)) < 0.1 for at, each in shown.items() if each
    )
