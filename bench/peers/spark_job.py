"""The benchmark's job on local Spark, with observed counts and a quarantine. Its argument says what to compute."""

import json
import os
import sys
import time

began = time.time()
from pyspark.sql import Observation, SparkSession  # noqa: E402
from pyspark.sql.functions import expr  # noqa: E402

job = json.loads(sys.argv[1])
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
spark = (
    SparkSession.builder.master("local[*]")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.driver.memory", "8g")
    .config("spark.ui.enabled", "false")
    .config("spark.sql.session.timeZone", "UTC")
    .config("spark.sql.shuffle.partitions", os.cpu_count())
    .config("spark.sql.warehouse.dir", job["folder"])
    .getOrCreate()
)
start_seconds = time.time() - began


def save(name, frame):
    path = f"{job['folder']}/{name}"
    frame.write.mode("overwrite").parquet(path)
    spark.read.parquet(path).createOrReplaceTempView(name)


save("bronze", spark.read.csv(job["source"], header=True, schema=job["schema"]))

rows, counts = spark.sql(f"SELECT {job['silver']} FROM bronze"), Observation()
kept = " AND ".join(f"({test}) IS TRUE" for test, action in job["rules"] if action == "drop")
broken = [expr(f"count_if(({test}) IS NOT TRUE) AS r{index}") for index, (test, _) in enumerate(job["rules"])]
save("silver", rows.observe(counts, *broken).where(kept))
save("dropped", rows.where(f"NOT ({kept})"))
assert spark.table("bronze").count() == spark.table("silver").count() + spark.table("dropped").count()

save("gold", spark.sql(f"SELECT {job['gold']} FROM silver GROUP BY ALL"))
answer = spark.sql(f"{job['answer']} FROM gold GROUP BY ALL ORDER BY ALL").collect()
print(json.dumps({"start_seconds": start_seconds, "answer": answer, "failed": list(counts.get.values())}))
