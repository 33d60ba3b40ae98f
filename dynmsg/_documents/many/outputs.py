from dynmsg._documents.saving.refusals import refuse_sibling
from dynmsg._files.transaction import Transaction


def refuse_input(inputs: list[str], output: str) -> None:
    transaction = Transaction()
    transaction.protect(inputs, "an input")
    transaction.refuse_if_protected(output)
    refuse_sibling(inputs, output)
