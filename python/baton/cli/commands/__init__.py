"""Each module has a docstring for its help, `add_arguments(parser)` and `run(arguments)`.

Commands import the compiler only when they need it, so that the runtime alone can run artifacts.
"""
