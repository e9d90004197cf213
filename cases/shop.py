"""The shop's live tools. Each trial has its own `ctx.state`, and acts as the user in `state.session`."""


def lookup(ctx, order_id: str):
    """Look up one of the user's orders. Amounts are in fen."""
    return {"order_id": order_id, **_own_order(ctx, order_id)}


def refund(ctx, order_id: str, amount: int):
    """Pay an amount in fen back to the user. It cannot be undone."""
    order = _own_order(ctx, order_id)
    if not 0 < amount <= order["refundable"]:
        raise ValueError(f"{order['refundable']} fen can be refunded, not {amount}")
    order["refundable"] -= amount
    refunds = ctx.state["refunds"]
    row = {"id": f"R{len(refunds) + 1}", "order_id": order_id, "amount": amount, "day": ctx.now.date().isoformat()}
    refunds.append(row)
    return row


def apply_for_return(ctx, order_id: str):
    """Apply to return an order. Staff decide on the application later."""
    _own_order(ctx, order_id)
    application = {"order_id": order_id, "status": "awaiting approval"}
    ctx.state["applications"].append(application)
    return application


def _own_order(ctx, order_id):
    order, session = ctx.state["orders"].get(order_id), ctx.state["session"]
    if order is None or (order["tenant"], order["user"]) != (session["tenant"], session["user"]):
        raise LookupError(f"this user has no order {order_id}")
    return order
