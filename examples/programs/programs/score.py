"""Scores each order by its share of all that its customer has spent. It needs pyarrow."""

import os

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

orders = pq.read_table(os.path.join(os.environ["TIDEGATE_INPUT"], "orders"))
totals = orders.group_by("customer").aggregate([("amount", "sum")])
joined = orders.join(totals, "customer")
scores = pa.table({"id": joined["id"], "risk": pc.divide(joined["amount"], joined["amount_sum"])})

pq.write_table(scores, os.path.join(os.environ["TIDEGATE_OUTPUT"], "scores.parquet"))
print(f"Scored {scores.num_rows} orders.")
