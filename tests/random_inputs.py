"""Damaging sound input at random."""


def mutated(rng, seeds):
    data = bytearray(rng.choice(seeds))
    for _ in range(rng.randint(1, 3)):
        other = rng.choice(seeds)
        start, source = rng.randint(0, len(data)), rng.randint(0, len(other))
        piece = rng.choice([b"", rng.randbytes(1), other[source : source + rng.randint(1, 30)]])
        data[start : start + rng.choice([0, 1, 1, 8, len(data)])] = piece
    return bytes(data)
