def refund(ctx, order: str, amount: int):
    """Refund an order."""
    ctx.state["refunds"].append({"order": order, "amount": amount})
    return {"ok": True}
