"""What each built-in back end takes from a graph. `baton.offload` has the halves that run it."""
