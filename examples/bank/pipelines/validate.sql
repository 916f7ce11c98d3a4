-- These rules can fail the pipeline, which makes it a gate: publish sees only data that has passed here.

CREATE OR REFRESH MATERIALIZED VIEW delivery_checks (
  CONSTRAINT all_rows_arrived EXPECT (rows_received = rows_sent) ON VIOLATION FAIL UPDATE,
  CONSTRAINT totals_match     EXPECT (total_received = total_sent) ON VIOLATION FAIL UPDATE
)
COMMENT 'Each day against the control totals of its sender'
AS WITH received AS (
  SELECT to_date(posted_at) AS business_date, count(*) AS transactions, sum(amount) AS total
  FROM bronze_transactions
  GROUP BY ALL
)
SELECT
  business_date,
  sent.transactions     AS rows_sent,
  received.transactions AS rows_received,
  sent.total            AS total_sent,
  received.total        AS total_received
FROM bronze_control_totals AS sent
FULL JOIN received USING (business_date);

CREATE OR REFRESH MATERIALIZED VIEW ledger_checks (
  CONSTRAINT nothing_lost EXPECT (bronze = silver + quarantined) ON VIOLATION FAIL UPDATE,
  CONSTRAINT ids_unique   EXPECT (silver = silver_ids) ON VIOLATION FAIL UPDATE
)
AS SELECT
  (SELECT count(*) FROM bronze_transactions)                        AS bronze,
  (SELECT count(*) FROM silver_transactions)                        AS silver,
  (SELECT count(DISTINCT transaction_id) FROM silver_transactions)  AS silver_ids,
  (SELECT count(*) FROM quarantine(silver_transactions) WHERE _status <> 'replayed') AS quarantined;
