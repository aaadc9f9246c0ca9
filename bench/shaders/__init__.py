"""Counts of what compute shaders do, found by running their text. It needs no GPU and no driver."""


class ShaderError(Exception):
    """A shader does not compile, does something undefined, or needs what the interpreter lacks."""
