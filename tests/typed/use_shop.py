"""A user's program that runs, and that type checkers accept but for each line marked as flagged."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import shop
from google.protobuf.timestamp_pb2 import Timestamp  # type: ignore[import-untyped, unused-ignore]
from shop import Order, OrderOrBuilder
from shop.billing import Invoice  # pyright: ignore[reportMissingModuleSource]


def articles(order: OrderOrBuilder) -> list[str]:
    return [line.article for line in order.lines]


builder = Order.newBuilder().setId(7).setState("SENT").addLines({"article": "tea"}).addLines(0, Order.Line())
builder.addLinesBuilder().setArticle("cup").setQuantity(2)
builder.getPlacedBuilder().setSeconds(60)
order = builder.setInvoice(Invoice(total=3)).putGifts("tin", Order.Line.newBuilder()).setFrom("web").build()

assert articles(order) == articles(builder) == ["", "tea", "cup"]
assert order.getPaymentCase() is Order.PaymentCase.INVOICE
assert order.state is Order.State.SHIPPED
assert (order.from_, order.placed.seconds, Order.ID_FIELD_NUMBER, Order.State.SENT_VALUE) == ("web", 60, 1, 1)
assert order == Order.parseFrom(order.toByteArray())
assert shop.billing.Invoice is Invoice

if TYPE_CHECKING:
    from typing_extensions import assert_type

    assert_type(order, Order)
    assert_type(order.toBuilder().clear().clone().mergeFrom(order), Order.Builder)
    assert_type(order.newBuilderForType().buildPartial().getDefaultInstanceForType(), Order)
    assert_type(order.getLinesList(), Sequence[Order.Line])
    assert_type(builder.getLinesOrBuilder(0), Order.LineOrBuilder)
    assert_type(order.gifts, Mapping[str, Order.Line])
    assert_type(order.getGiftsOrDefault("tin", None), Order.Line | None)
    assert_type(order.getInvoice().total, float)
    assert_type(Order.State.forNumber(1), Order.State | None)
    assert_type(Order.State.SENT_VALUE + order.placed.nanos, int)
    Order(placed=Timestamp(seconds=60))
    match order:
        case Order(number, from_="web"):
            assert_type(number, int)

    builder.addLine({})  # flagged
    builder.setVoucher(3)  # flagged
    builder.setInvoice(order)  # flagged
    builder.addLines("0", {})  # flagged
    builder.getPlacedBuilder().setSecond(1)  # flagged
    order.setId(1)  # flagged
    order.id = 1  # flagged
    Order(number=1)  # flagged
    Order.newBuilder(Invoice())  # flagged
    print(Order.State.LOST)  # flagged
    print(shop.Basket)  # flagged
