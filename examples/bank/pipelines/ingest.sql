-- Bronze keeps every row as it arrived. Its rule only warns.
CREATE OR REFRESH STREAMING TABLE bronze_transactions (
  CONSTRAINT readable EXPECT (_rescued_data IS NULL)
)
COMMENT 'Transactions as the core banking system sent them'
AS SELECT *, _metadata.file_name AS source_file
FROM STREAM read_files(
  '${landing}/transactions',
  format => 'csv',
  schema => 'transaction_id STRING, account_id STRING, branch STRING, channel STRING,
             amount DECIMAL(12, 2), currency STRING, posted_at TIMESTAMP'
);

-- Each night the sender also says how much it has sent.
CREATE OR REFRESH STREAMING TABLE bronze_control_totals (
  CONSTRAINT readable EXPECT (_rescued_data IS NULL)
)
AS SELECT *
FROM STREAM read_files(
  '${landing}/control',
  format => 'json',
  schema => 'business_date DATE, transactions BIGINT, total DECIMAL(18, 2)'
);

-- Silver is fit to use. Rows that break a drop rule go to quarantine(silver_transactions).
CREATE OR REFRESH STREAMING TABLE silver_transactions (
  CONSTRAINT has_account    EXPECT (account_id IS NOT NULL) ON VIOLATION DROP ROW,
  CONSTRAINT known_currency EXPECT (currency IN ('EUR', 'GBP', 'USD')) ON VIOLATION DROP ROW,
  CONSTRAINT has_amount     EXPECT (amount <> 0),
  CONSTRAINT not_future     EXPECT (posted_on <= current_date()) ON VIOLATION FAIL UPDATE
)
AS SELECT
  transaction_id,
  account_id,
  branch,
  channel,
  amount,
  upper(trim(currency)) AS currency,
  posted_at,
  to_date(posted_at)    AS posted_on
FROM STREAM(bronze_transactions);
