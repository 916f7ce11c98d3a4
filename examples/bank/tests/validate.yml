- name: a day fails until all its rows have arrived
  table: delivery_checks
  steps:
    - given:
        bronze_control_totals: [{ business_date: 2026-01-05, transactions: 2, total: 30 }]
        bronze_transactions: [{ amount: 30, posted_at: 2026-01-05 09:00:00 }]
      expect:
        fails: all_rows_arrived
    - given:
        bronze_transactions: [{ amount: 0, posted_at: 2026-01-05 23:00:00 }]
      expect:
        rows: [{ business_date: 2026-01-05, rows_received: 2 }]

- name: a day fails if it is a cent off
  table: delivery_checks
  given:
    bronze_control_totals: [{ business_date: 2026-01-05, transactions: 1, total: 30.00 }]
    bronze_transactions: [{ amount: 29.99, posted_at: 2026-01-05 09:00:00 }]
  expect:
    fails: totals_match

- name: a row that is neither in silver nor in quarantine fails the ledger
  table: ledger_checks
  given:
    bronze_transactions: [{ transaction_id: T1 }, { transaction_id: T2 }]
    silver_transactions: [{ transaction_id: T1 }]
  expect:
    fails: nothing_lost

- name: a transaction that is sent twice fails the ledger
  table: ledger_checks
  given:
    bronze_transactions:
      - { transaction_id: T1, account_id: A1, amount: 10, currency: EUR, posted_at: 2026-01-05 09:00:00 }
      - { transaction_id: T1, account_id: A1, amount: 10, currency: EUR, posted_at: 2026-01-05 09:00:00 }
  expect:
    fails: ids_unique
