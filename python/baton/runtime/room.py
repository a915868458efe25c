"""How much memory the sessions of a plan with open axes keep between runs.

runtime/c/library.c follows the same rule.
"""

from typing import NamedTuple

from baton.runtime.memory import aligned

SMALL_RUNS = 16
"""Memory is given back after this many runs in a row that each needed under a quarter of it."""

_NEGLIGIBLE_BYTES = 1 << 20


class Room(NamedTuple):
    """Bytes: of the arena, for each thread, and of the outputs, whose memory is recycled."""

    arena: int = 0
    thread: int = 0
    outputs: int = 0


class Budget:
    """Threads share it without a lock. A race may only make a session be replaced once more."""

    def __init__(self) -> None:
        self._room = self._most_of_late = Room()
        self._small_runs = 0

    def room_for(self, needed: Room) -> Room:
        """At least `needed`. It stays the same for as long as that is reasonable."""
        arena, thread, outputs = needed
        most_arena, most_thread, most_outputs = room = self._room
        if arena > most_arena or thread > most_thread or outputs > most_outputs:
            room = Room(*map(max, room, _with_margin(needed)))
        elif (
            most_arena + most_thread + most_outputs
            > 4 * (arena + thread + outputs) + _NEGLIGIBLE_BYTES
        ):
            self._most_of_late = most = Room(*map(max, self._most_of_late, needed))
            self._small_runs += 1
            if self._small_runs < SMALL_RUNS:
                return room
            room = _with_margin(most)
        elif not self._small_runs:
            return room
        self._room, self._most_of_late, self._small_runs = room, Room(), 0
        return room


def _with_margin(room: Room) -> Room:
    """So that slowly growing requests seldom need a new session. Untouched pages cost nothing."""
    return Room(*(aligned(size + size // 2) for size in room))
