- name: gold adds up the good rows of the files, by day and currency
  table: gold_daily_totals
  given:
    ${landing}/transactions:
      - { transaction_id: T1, account_id: A1, amount: 12.50, currency: EUR, posted_at: 2026-01-05 09:00:00 }
      - { transaction_id: T2, account_id: A2, amount: -2.25, currency: EUR, posted_at: 2026-01-05 17:00:00 }
      - { transaction_id: T3, account_id: null, amount: 99.00, currency: EUR, posted_at: 2026-01-05 18:00:00 }
  expect:
    rows: [{ posted_on: 2026-01-05, currency: EUR, transactions: 2, credits: 12.50, debits: 2.25 }]
