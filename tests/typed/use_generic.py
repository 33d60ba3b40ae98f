"""A user's functions for any type, which keep their message's type for type checkers."""

from typing import TYPE_CHECKING, TypeVar

from shop import Order

import dynmsg

M = TypeVar("M", bound=dynmsg.Message)


def cleared(message: M, name: str) -> M:
    return message.toBuilder().clearField(name).build()


def emptied(message: M) -> list[M]:
    builder = message.newBuilderForType().mergeFrom(message).clone().clear()
    return [message.getDefaultInstanceForType(), builder.getDefaultInstanceForType(), builder.buildPartial()]


def made(cls: type[M], data: bytes) -> list[M]:
    return [cls(), cls.newBuilder().mergeFrom(data).build(), cls.parseFrom(data), cls.getDefaultInstance()]


def copies(message: M) -> list[M]:
    return [
        message.getParserForType().parseFrom(message.toByteArray()),
        dynmsg.from_dict(type(message), dynmsg.to_dict(message)),
        dynmsg.compact(message),
        dynmsg.edit(message, "id = 7"),
        dynmsg.mask(message, ["id"]),
    ]


def finished(builder: dynmsg.Builder[M]) -> M:
    return builder.build()


def size_of(builder: dynmsg.Builder) -> int:
    return builder.build().getSerializedSize()


order = Order(id=7)
assert {cleared(order, "id"), *emptied(order), *made(Order, b"")} == {Order()}
assert {finished(order.toBuilder()), *copies(order)} == {order}
assert size_of(order.toBuilder()) == 2

if TYPE_CHECKING:
    from typing_extensions import assert_type

    assert_type(cleared(order, "id"), Order)
    assert_type(finished(Order.newBuilder()), Order)
    assert_type(order.toBuilder().getFieldBuilder("placed").build(), dynmsg.Message)

    def mixed_up(message: M, other: dynmsg.Message) -> M:
        return other.toBuilder().build()  # flagged
