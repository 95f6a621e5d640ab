"""Finding the few items, out of many, that an outcome depends on."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


async def first_that(count: int, holds: Callable[[int], Awaitable[bool]]) -> int:
    """The least of 1 to `count` that holds, given that `count` does. Low ones are tried first."""
    low, high, reach = 0, count, 1
    while high - low > 1:
        probe = min(reach, (low + high) // 2)
        if await holds(probe):
            high = probe
        else:
            low, reach = probe, 2 * probe
    return high


async def narrow(ranked: Sequence[T], holds: Callable[[list[T]], Awaitable[bool]]) -> list[T]:
    """Items that are enough for `holds`, as seen in a trial; none if even all of them are not.

    One trial finds a culprit that was ranked first, and a few more any other, or several that
    only work together.
    """
    seen: dict[frozenset[int], bool] = {}
    needed: list[int] = []

    async def with_first(count: int) -> bool:
        chosen = frozenset([*needed, *range(count)])
        if chosen not in seen:
            seen[chosen] = await holds([ranked[index] for index in sorted(chosen)])
        return seen[chosen]

    left = len(ranked)
    while left:
        count = await first_that(left, with_first)
        if not await with_first(count):
            return []
        needed.append(left := count - 1)
        if await with_first(0):
            break
    return [ranked[index] for index in sorted(needed)]
