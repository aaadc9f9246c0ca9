"""The base of the writers of random programs."""


class Filler(dict):
    """Fills each field of a template at random. The field `v` is a variable."""

    bias = 0  # the extra chances of the newest variable

    def __init__(self, rng, words):
        self.rng, self.words, self.variables = rng, words, ["x"]

    def __missing__(self, field):
        if field == "v":
            return self.rng.choice(self.variables + self.variables[-1:] * self.bias)
        return self.rng.choice(self.words[field]).format_map(self)
