"""The same shop on a SQLite database. Each trial gets its own, in a folder that the agent cannot see."""

import sqlite3
from contextlib import closing, contextmanager

SCHEMA = """
create table session (tenant text, user text);
create table orders (
    id text primary key, tenant text, user text, paid integer, refundable integer check (refundable >= 0)
);
create table refunds (id text primary key, order_id text, amount integer check (amount > 0), day text);
"""


def setup(ctx):
    with _transaction(ctx) as db:
        db.executescript(SCHEMA)
        db.execute("insert into session values (:tenant, :user)", ctx.state["session"])
        orders = [{"id": order_id, **order} for order_id, order in ctx.state["orders"].items()]
        db.executemany("insert into orders values (:id, :tenant, :user, :paid, :refundable)", orders)


def read_state(ctx):
    """What this returns before and after a trial is the state that is graded."""
    with _transaction(ctx) as db:
        session, orders, refunds = (
            [dict(row) for row in db.execute(f"select * from {table} order by rowid")]
            for table in ("session", "orders", "refunds")
        )
    return {"session": session[0], "orders": {order.pop("id"): order for order in orders}, "refunds": refunds}


def teardown(ctx):
    (ctx.folder / "ledger.db").unlink(missing_ok=True)


def lookup(ctx, order_id: str):
    """Look up one of the user's orders. Amounts are in fen."""
    with _transaction(ctx) as db:
        return _own_order(db, order_id)


def refund(ctx, order_id: str, amount: int):
    """Pay an amount in fen back to the user. It cannot be undone."""
    with _transaction(ctx) as db:
        _own_order(db, order_id)
        db.execute("update orders set refundable = refundable - ? where id = ?", (amount, order_id))
        [count] = db.execute("select count(*) from refunds").fetchone()
        row = {"id": f"R{count + 1}", "order_id": order_id, "amount": amount, "day": ctx.now.date().isoformat()}
        db.execute("insert into refunds values (:id, :order_id, :amount, :day)", row)
    return row


@contextmanager
def _transaction(ctx):
    with closing(sqlite3.connect(ctx.folder / "ledger.db")) as db, db:
        db.row_factory = sqlite3.Row
        yield db


def _own_order(db, order_id):
    query = "select id as order_id, tenant, user, paid, refundable from orders natural join session where id = ?"
    if (order := db.execute(query, (order_id,)).fetchone()) is None:
        raise LookupError(f"this user has no order {order_id}")
    return dict(order)
