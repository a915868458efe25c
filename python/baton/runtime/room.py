"""How much memory the sessions of a plan with open axes keep between runs.

runtime/c/library.c follows the same rule.
"""

from typing import NamedTuple

from baton.runtime.memory import aligned

SMALL_RUNS = 16
"""Memory is given back after this many runs in a row that each needed under a quarter of it."""

_NEGLIGIBLE_BYTES = 1 << 20


class Room(NamedTuple):
    """A session's bytes: for the arena, for each thread, and for the outputs that it recycles."""

    arena: int = 0
    thread: int = 0
    outputs: int = 0


class Budget:
    """Chooses the room of a plan's sessions. It has no lock: a race only replaces one session."""

    def __init__(self) -> None:
        self._room = self._most_of_late = Room()
        self._small_runs = 0

    def room_for(self, needed: Room) -> Room:
        """A room of at least `needed`. It changes only to grow, or after many small runs."""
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
    """Half as much again, so that growing runs seldom need a new session. Unused pages are free."""
    return Room(*(aligned(size + size // 2) for size in room))
