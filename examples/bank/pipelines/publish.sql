CREATE OR REFRESH MATERIALIZED VIEW gold_daily_totals
COMMENT 'Money in and out, by day and currency'
AS SELECT
  posted_on,
  currency,
  count(*)                                          AS transactions,
  sum(CASE WHEN amount > 0 THEN amount ELSE 0 END)  AS credits,
  sum(CASE WHEN amount < 0 THEN -amount ELSE 0 END) AS debits
FROM silver_transactions
GROUP BY ALL;
