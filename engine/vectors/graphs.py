"""Linear-time steps on graphs held in arrays."""

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]


def components(count: int, first: Indices, second: Indices) -> tuple[int, Indices]:
    """How many groups the links join ``count`` items into, and each item's group."""
    # SciPy takes a while to load, and the window needs ``spans`` alone.
    from scipy.sparse import csgraph, csr_array

    links = csr_array((np.ones(len(first), bool), (first, second)), (count, count))
    found, groups = csgraph.connected_components(links, directed=False)
    return found, groups.astype(np.intp)


def follow(successors: Indices) -> tuple[Indices, Indices]:
    """Lay out the paths and cycles in which item ``i`` is followed by ``successors[i]``, or by nothing if -1.

    Returns the items in that order, and where each path starts among them. A cycle starts at its lowest item.
    """
    from scipy.sparse import csgraph, csr_array

    count, items = len(successors), np.arange(len(successors))
    linked = successors >= 0
    paths, path = components(count, items[linked], successors[linked])
    heads = np.empty(paths, np.intp)
    heads[path[::-1]] = items[::-1]
    unreached = np.ones(count, bool)
    unreached[successors[linked]] = False
    heads[path[unreached]] = items[unreached]
    # With each path's end tied to the next one's head, a single walk passes all of them.
    ends = ~linked | (successors == heads[path])
    tied = np.where(ends, np.roll(heads, -1)[path], successors)
    walk = csr_array((np.ones(count), tied, np.arange(count + 1)), (count, count))
    order = csgraph.breadth_first_order(walk, heads[0], return_predecessors=False).astype(np.intp)
    lengths = np.bincount(path)
    return order, np.cumsum(lengths) - lengths


def spans(starts: Indices, lengths: Indices) -> tuple[Indices, Indices]:
    """The ranges ``starts[i] : starts[i] + lengths[i]`` one after the other, and the ``i`` of each element."""
    owners = np.repeat(np.arange(len(starts)), lengths)
    return np.arange(len(owners)) + (starts - (np.cumsum(lengths) - lengths))[owners], owners
