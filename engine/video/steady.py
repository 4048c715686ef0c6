"""A mask for every frame. The network sees some frames, and the others get its scores from before and after."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing

import numpy as np

from ..parallel import map_ahead, thread_pool
from .footage import Footage, Frame
from .motion import KEY_EVERY_S, KeyFrame, glance_at, mixed, new_patches
from .network import FrameNetwork, Logits, Mask

# Frames wait in memory until the network has seen the next key frame.
_MOST_WAITING = 8
# A frame is shown to the network after all if these shares of it fit both key frames poorly, or not at all.
_MOST_DOUBTFUL, _MOST_NEW = 0.2, 0.005

_Between = tuple[Frame, KeyFrame | None, KeyFrame]


def separate_masks(footage: Footage, indices: Iterable[int], network: FrameNetwork) -> Generator[Mask, None, None]:
    """The network's own mask of each frame."""
    threads = network.runtime.streams
    with closing(footage.frames(indices)) as frames, thread_pool(threads) as pool:
        yield from map_ahead(pool, network.mask, frames, threads)


def steady_masks(footage: Footage, indices: range, network: FrameNetwork) -> Generator[Mask, None, None]:
    if not footage.continuous:
        yield from separate_masks(footage, indices, network)
        return

    def see_last(group: list[Frame]) -> tuple[list[Frame], KeyFrame]:
        return group, KeyFrame(group[-1].index, glance_at(group[-1]), network.logits(group[-1]))

    def finish(work: _Between) -> Mask:
        return network.mask(work[0], _interpolated(*work))

    threads = network.runtime.streams + 1
    with closing(footage.frames(indices)) as frames, thread_pool(threads) as pool:
        groups = map_ahead(pool, see_last, _groups(footage, frames), 1)
        yield from map_ahead(pool, finish, _between_keys(groups), threads)


def _groups(footage: Footage, frames: Iterable[Frame]) -> Iterator[list[Frame]]:
    """Runs of frames that each end with a key frame. The first and the last frame are key frames."""
    group, key_s = [], -np.inf
    for frame in frames:
        group.append(frame)
        if len(group) == _MOST_WAITING or footage.seconds(frame.index) - key_s >= KEY_EVERY_S:
            yield group
            group, key_s = [], footage.seconds(frame.index)
    if group:
        yield group


def _between_keys(groups: Iterable[tuple[list[Frame], KeyFrame]]) -> Iterator[_Between]:
    before = None
    for group, key in groups:
        after = key.after(before)
        yield from ((frame, before, after) for frame in group)
        before = after


def _interpolated(frame: Frame, before: KeyFrame | None, after: KeyFrame) -> Logits | None:
    """None if the key frames show too little of this one. Either side of a cut, only that side's key frame counts."""
    if before is None or frame.index == after.index:
        return after.logits
    glance = glance_at(frame)
    early, late = (key.carry(glance, after.logits.shape) for key in (before, after))
    sides = [side for side in (early, late) if side]
    trust = np.maximum(sides[0].trust, sides[-1].trust) if sides else None
    if trust is None or np.mean(trust < 0.5) > _MOST_DOUBTFUL or new_patches(trust).mean() > _MOST_NEW:
        return None
    if early is None or late is None:
        return sides[0].logits
    along = (frame.index - before.index) / (after.index - before.index)
    for_early, for_late = (1 - along) * (early.trust + 1e-3), along * (late.trust + 1e-3)
    return mixed(early.logits, late.logits, for_late / (for_early + for_late))
