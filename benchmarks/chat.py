"""What a 20-turn analysis sends to the model, against what an earlier commit sends.

python -m benchmarks.chat [--against 02fe5cf]
"""

import argparse
import io
import itertools
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.support.chat_server import ChatServer, calls
from tests.support.kernel import running_kernel

from .measuring import ROOT, environment, print_table

TARGET = 0.5

_LOAD = """
import numpy as np, pandas as pd

def _tables(n=40_000, people=5000, goods=300):
    r = np.random.default_rng(0)
    def days(n): return pd.Timestamp("2022-01-01") + pd.to_timedelta(r.integers(0, 1000, n), "D")
    def one_of(n, words): return r.choice(words.split(), n)
    def codes(n, form, most): return [form.format(each) for each in r.integers(1, most, n)]
    orders = pd.DataFrame({
        "order_id": range(n), "customer_id": r.integers(0, people, n),
        "product_id": r.integers(0, goods, n), "ordered_at": days(n), "shipped_at": days(n),
        "status": one_of(n, "delivered shipped returned cancelled"),
        "channel": one_of(n, "web app store phone"), "payment": one_of(n, "card invoice wallet"),
        "region": one_of(n, "North South East West Central"), "depot": codes(n, "D-{:02}", 30),
        "carrier": one_of(n, "post courier freight"), "quantity": r.integers(1, 20, n),
        "price": codes(n, "${:,}.00", 2000), "discount": r.choice([0, 0.05, 0.1, np.nan], n),
        "shipping": r.gamma(2, 4, n).round(2), "tax_rate": r.choice([0.07, 0.19], n),
        "coupon": codes(n, "SAVE{}", 80), "is_gift": r.random(n) < 0.1,
        "rating": r.choice([1, 2, 3, 4, 5, np.nan], n), "weight_kg": r.gamma(2, 1, n).round(1),
    })
    customers = pd.DataFrame({
        "customer_id": range(people), "email": codes(people, "c{}@example.com", 10**6),
        "segment": one_of(people, "consumer business public"), "joined": days(people),
        "country": one_of(people, "DE FR NL PL ES IT"), "postcode": codes(people, "{:05}", 99999),
        "age": r.integers(18, 90, people), "newsletter": r.random(people) < 0.4,
    })
    products = pd.DataFrame({
        "product_id": range(goods), "sku": codes(goods, "SKU-{}", 10**5),
        "category": one_of(goods, "garden kitchen office toys sport"),
        "supplier": codes(goods, "Supplier {}", 40), "cost": r.gamma(4, 90, goods).round(2),
    })
    return orders, customers, products

orders, customers, products = _tables()
"""
# A question, and the code that answers it. 16 of the 20 change a variable.
TURNS = [
    ("How many orders are there of each status?", "orders.status.value_counts()"),
    (
        "The prices are text. Make them numbers.",
        "orders['price'] = orders.price.str.replace('[$,]', '', regex=True).astype(float)\n"
        "orders.price.describe()",
    ),
    (
        "A missing discount means none. Add the revenue of each order.",
        "orders['discount'] = orders.discount.fillna(0)\n"
        "orders['revenue'] = orders.price * orders.quantity * (1 - orders.discount)\n"
        "orders.revenue.sum()",
    ),
    (
        "What is the revenue by region?",
        "by_region = orders.groupby('region').revenue.agg(['sum', 'mean', 'size'])\nby_region",
    ),
    ("Why might the regions be so alike?", None),
    (
        "Show it by quarter.",
        "orders['quarter'] = orders.ordered_at.dt.to_period('Q').astype(str)\n"
        "quarterly = orders.groupby('quarter').revenue.sum().reset_index()\nquarterly",
    ),
    (
        "Leave out the cancelled ones from now on.",
        "orders = orders[orders.status != 'cancelled'].copy()\nlen(orders)",
    ),
    (
        "Join the customers and the products.",
        "sales = orders.merge(customers, on='customer_id').merge(products, on='product_id')\n"
        "sales.shape",
    ),
    (
        "What is the margin in each category?",
        "sales['margin'] = sales.revenue - sales.cost * sales.quantity\n"
        "margins = sales.groupby('category')[['revenue', 'margin']].sum()\nmargins",
    ),
    (
        "Who are our ten best customers?",
        "best = sales.groupby('customer_id').revenue.agg(['sum', 'size'])\n"
        "best.nlargest(10, 'sum')",
    ),
    ("Do gifts get better ratings?", "sales.groupby('is_gift').rating.mean()"),
    (
        "How often is an order returned, by channel?",
        "sales['returned'] = sales.status == 'returned'\n"
        "returns = sales.groupby('channel').returned.mean()\nreturns",
    ),
    (
        "And by segment and channel?",
        "returns = sales.pivot_table('returned', 'segment', 'channel')\nreturns",
    ),
    (
        "Find the orders with unusually high revenue.",
        "limit = sales.revenue.quantile(0.999)\n"
        "outliers = sales.loc[sales.revenue > limit, ['order_id', 'quantity', 'revenue']]\n"
        "outliers.head()",
    ),
    (
        "Put the customers in age bands.",
        "sales['band'] = pd.cut(sales.age, [17, 30, 45, 65, 90])\n"
        "by_age = sales.groupby('band').revenue.agg(['mean', 'size'])\nby_age",
    ),
    (
        "Give each customer's recency, frequency and spend.",
        "rfm = sales.groupby('customer_id').agg(last=('ordered_at', 'max'), "
        "orders=('order_id', 'size'), spend=('revenue', 'sum'))\nrfm.head()",
    ),
    (
        "Who has not ordered for a year?",
        "cutoff = rfm['last'].max() - pd.Timedelta(days=365)\n"
        "lapsed = rfm[rfm['last'] < cutoff]\nlen(lapsed)",
    ),
    (
        "Which suppliers lose us money?",
        "suppliers = sales.groupby('supplier').margin.agg(['sum', 'min'])\n"
        "suppliers.nsmallest(5, 'sum')",
    ),
    (
        "Does shipping follow weight?",
        "correlations = sales[['shipping', 'weight_kg', 'quantity']].corr()\ncorrelations",
    ),
    ("Sum up what we found.", None),
]
_ANSWER = (
    "The result is above. The groups differ by a few percent at most, which is about what chance "
    "would give with this many orders, so I would not act on the ranking alone. I kept the result "
    "in a variable, in case you want to plot it or split it further."
)
_TOKEN = re.compile(r" ?[^\W\d_]+|\d{1,3}| ?[^\w\s]{1,2}|\s+|_")
"""About where a model's tokenizer splits, which counts numbers as dearer than words."""


def requests_of(source: Path) -> list[dict]:
    """As the server got them, from `%%agent` cells on the package in `source`."""
    with tempfile.TemporaryDirectory() as folder, ChatServer() as server:
        env = environment(folder) | {
            "PYTHONPATH": str(source),
            "JUPYTER_AGENT_MODEL": "openai-chat:test",
            "JUPYTER_AGENT_BASE_URL": server.base_url,
        }
        with running_kernel(cwd=Path(folder), env=env) as kernel:
            kernel.run("%load_ext jupyter_agent", cell_id="load")
            assert kernel.value("__import__('jupyter_agent').__file__").startswith(str(source))
            Path(folder, "shop.py").write_text(_LOAD)
            loading = "import pandas as pd\nfrom shop import orders, customers, products"
            kernel.run(loading, cell_id="data")
            for number, (question, code) in enumerate(TURNS):
                server.script(*([calls(("python", {"code": code}))] if code else []), _ANSWER)
                kernel.run(f"%%agent --auto\n{question}", cell_id=f"turn-{number}", person=False)
        assert not any("Traceback" in str(each) for each in server.requests[-1]["messages"])
        return server.requests


def text_of(request: dict) -> str:
    said = [each.get("content") or "" for each in request["messages"]]
    made = [call["function"] for each in request["messages"] for call in each.get("tool_calls", ())]
    return "\n".join([json.dumps(request["tools"]), *said, *(each["arguments"] for each in made)])


def extends(before: dict, after: dict) -> bool:
    start = after["messages"][: len(before["messages"])]
    return before["tools"] == after["tools"] and before["messages"] == start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="02fe5cf")
    commit = parser.parse_args().against
    with tempfile.TemporaryDirectory() as earlier:
        archive = subprocess.check_output(["git", "archive", commit, "jupyter_agent"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(earlier, filter="data")
        built = "jupyter_agent/_static"  # the front end, which no request depends on
        shutil.copytree(ROOT / built, Path(earlier, built), dirs_exist_ok=True)
        sent = {commit: requests_of(Path(earlier)), "This one": requests_of(ROOT)}
    rows, totals = [], []
    for name, requests in sent.items():
        tokens = [len(_TOKEN.findall(text_of(each))) for each in requests]
        cached = sum(itertools.starmap(extends, itertools.pairwise(requests)))
        totals.append(sum(tokens))
        rows.append([name, *(f"{n:,}" for n in (len(tokens), cached, tokens[-1], sum(tokens)))])
    print_table(["Version", "Requests", "That extend the last", "Last, tokens", "All"], rows)
    print(f"This one sends {totals[1] / totals[0]:.0%}.")
    if totals[1] > TARGET * totals[0]:
        sys.exit(f"Missed: at most {TARGET:.0%}.")


if __name__ == "__main__":
    main()
