"""Frames at the pace of the clock, each with a mask of its own or with none."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor, Future
from contextlib import closing
from time import monotonic, sleep

import cv2
import numpy as np
from numpy.typing import NDArray

from ..maps.legend import NO_DATA
from ..parallel import thread_pool
from .footage import Footage, Frame
from .motion import KEY_EVERY_S, KeyFrame, glance_at, new_patches
from .network import FrameNetwork, Mask

# A machine that cannot even decode in time plays slowly, rather than showing nothing.
_MOST_SKIPPED_S = 0.25
_NAP_S = 0.05


def play(
    footage: Footage, start: int, network: FrameNetwork | None, longest: int, check: Callable[[], object]
) -> Generator[tuple[Frame, Mask | None], None, None]:
    """Yields each frame when it is due, and skips those that are late. ``check`` may raise to stop it.

    The network works beside the clock on the latest frame that it was free for. Its scores are carried onto the frame
    that is due; a patch that they do not fit gets none. A frame that they do not fit waits for the network if that is
    quick, or if it is an image file, and else gets no mask. Masks are no larger than ``longest``.
    """
    zero = monotonic() - footage.seconds(start)
    waits = len(footage.files) > 1

    def on_time() -> Iterator[int]:
        nonlocal zero
        index = start
        while index < len(footage):
            yield index
            index += 1
            if index < len(footage):
                zero = max(zero, monotonic() - footage.seconds(index) - _MOST_SKIPPED_S * (not waits))
                index = max(index, footage.index_at(monotonic() - zero))

    with thread_pool(1) as pool, closing(footage.frames(on_time())) as frames:
        follower = _Follower(network, pool, longest, carries=footage.continuous) if network else None
        for frame in frames:
            seconds, first = footage.seconds(frame.index), frame.index == start
            mask = follower.mask(frame, seconds, wait=waits or first) if follower else None
            if first:
                zero = monotonic() - seconds
            check()
            while (early := zero + seconds - monotonic()) > 0:
                sleep(min(early, _NAP_S))
                check()
            yield frame, mask


class _Follower:
    def __init__(self, network: FrameNetwork, pool: Executor, longest: int, *, carries: bool) -> None:
        self._network, self._pool, self._longest, self._carries = network, pool, longest, carries
        self._key: KeyFrame | None = None
        self._coming: Future[KeyFrame] | None = None
        self._asked_s, self._network_s = -np.inf, np.inf

    def mask(self, frame: Frame, seconds: float, *, wait: bool) -> Mask | None:
        if not self._carries:
            return self._network.mask(frame, longest=self._longest)
        glance = glance_at(frame)
        if self._coming and self._coming.done():
            self._key, self._coming = self._coming.result(), None
        carried = self._key.carry(glance) if self._key else None
        if carried is None and (wait or self._network_s < _MOST_SKIPPED_S):
            self._key, self._coming, self._asked_s = self._see(frame, glance, None), None, seconds
            return self._network.mask(frame, self._key.logits, longest=self._longest)
        if self._coming is None and (carried is None or seconds - self._asked_s >= KEY_EVERY_S):
            self._coming, self._asked_s = self._pool.submit(self._see, frame, glance, self._key), seconds
        if carried is None:
            return None
        mask = self._network.mask(frame, carried.logits, longest=self._longest)
        if (new := new_patches(carried.trust)).any():
            mask.classes[cv2.resize(new, mask.classes.shape[::-1]) > 0] = NO_DATA
        return mask

    def _see(self, frame: Frame, glance: NDArray[np.uint8], earlier: KeyFrame | None) -> KeyFrame:
        started = monotonic()
        key = KeyFrame(frame.index, glance, self._network.logits(frame)).after(earlier)
        self._network_s = monotonic() - started
        return key
