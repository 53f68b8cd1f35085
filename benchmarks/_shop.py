"""A simulated chain of shops, whose daily sales have attributes, prices and events."""

import numpy as np

START = np.datetime64("2023-01-01")
ITEMS_IN_STORE = 10
GROUPS = {"company": [], "store": ["store"], "item": ["item"]}
LOCAL = {"type": "auto", "members": ["local"]}
CHEAPER = {"changes": [{"regressor": "price", "relative": -0.1}]}


def date(day):
    return str(START + day)


def sales(count, days, future=0):
    """With a `future`, each series has a price that is known for so many days ahead."""
    random, steps = np.random.default_rng(0), np.arange(days + future)
    prices = np.where(random.random((count, len(steps))) < 0.1, 8.0, 10.0)
    week = 1 + 0.3 * np.sin(steps * 2 * np.pi / 7)
    units = random.poisson(random.uniform(200, 900, (count, 1)) * week / prices)
    series = []
    for number in range(count):
        store, item = divmod(number, ITEMS_IN_STORE)
        series.append(
            {
                "id": f"s{number}",
                "attributes": {"store": f"store-{store}", "item": f"item-{item}"},
                "values": units[number, :days].tolist(),
                "start": date(0),
                "frequency": "D",
            }
        )
        if future:
            series[-1]["regressors"] = {"price": prices[number, :days].tolist()}
            series[-1]["future_regressors"] = {"price": prices[number, days:].tolist()}
    return series


def calendar(days):
    """A model's options: holidays, a fair every 40 days, and a stock-out of one item."""
    fair = {"name": "Fair", "dates": [date(day) for day in range(5, days + 80, 40)], "after": 1}
    stock_out = {"from": date(20), "to": date(24), "where": {"item": "item-0"}}
    return {"holidays": "US", "events": [fair], "exclude": [stock_out]}
