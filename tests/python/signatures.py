"""Prints the package's public names, in the form of tests/released/python.txt."""

import inspect

import restride


def signature_of(function):
    """Without annotations, which do not change what a call means."""
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature([p.replace(annotation=p.empty) for p in parameters])


def describe_class(name, cls):
    if issubclass(cls, Exception):
        yield f"{name}: raised as {', '.join(base.__name__ for base in cls.__bases__)}"
    elif issubclass(cls, tuple):
        yield f"{name}: tuple of {', '.join(cls._fields)}"
    else:
        yield name
        for member in dir(cls):
            if not member.startswith("_") or member == "__call__":
                yield from describe(f"{name}.{member}", getattr(cls, member))


def describe(name, thing):
    if inspect.isclass(thing):
        yield from describe_class(name, thing)
    elif callable(thing):
        yield f"{name}{signature_of(thing)}"
    else:
        yield name


if __name__ == "__main__":
    for public in restride.__all__:
        print(*describe(public, getattr(restride, public)), sep="\n")
