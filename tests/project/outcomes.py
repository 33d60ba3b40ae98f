"""Print what dynmsg makes of many random inputs, one line each. `test_compiled.py` compares two runs of this."""

import random
import warnings
from functools import partial

from random_inputs import mutated
from random_messages import ZOO_TYPES, random_message, zoo_class, zoo_schema
from random_statements import random_statement
from random_texts import random_text

import dynmsg


def report(work):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            outcome = work()
        except dynmsg.Error as error:
            outcome = f"{type(error).__name__}: {error}"
    print(ascii([outcome, *(str(each.message) for each in caught)]))


def read_and_write(data, cls, format):
    message = dynmsg.decode(data, cls, format=format)
    for each in ("text", "json"):
        report(partial(dynmsg.encode, message, format=each))
    return str(message)


def edited(message, statement):
    return str(dynmsg.edit(message, statement))


def main():
    rng = random.Random("outcomes")
    for name in ZOO_TYPES * 25:
        cls, raw = zoo_schema()[name], random_message(rng, zoo_class(name))
        message = dynmsg.from_protobuf(raw, zoo_schema())
        samples = {
            "text": random_text(rng, raw).encode(),
            "json": dynmsg.encode(message, format="json"),
            "binary": dynmsg.encode(message),
        }
        for format, sample in samples.items():
            for data in (sample, *(mutated(rng, [sample]) for _ in range(8))):
                report(partial(read_and_write, data, cls, format))
        for _ in range(8):
            report(partial(edited, message, random_statement(rng, message)))


if __name__ == "__main__":
    main()
