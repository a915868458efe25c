"""TVM's cache of lowered functions, which programs clear so that a build sees new schedules."""

__all__ = ["TECompiler", "get"]


class TECompiler:
    """Baton lowers afresh in each build. Only machine code is cached, by its IR."""

    def clear(self) -> None:
        """Does nothing, since no earlier build can change the result of the next."""


def get() -> TECompiler:
    return TECompiler()
