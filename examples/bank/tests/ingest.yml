# Run these with: tidegate test

- name: a transaction without an account is quarantined
  table: silver_transactions
  given:
    bronze_transactions:
      - { transaction_id: T1, account_id: A1, amount: 10, currency: EUR, posted_at: 2026-01-05 09:00:00 }
      - { transaction_id: T2, account_id: null, amount: 20, currency: EUR, posted_at: 2026-01-05 09:00:00 }
  expect:
    rows: [{ transaction_id: T1 }]
    dropped: [{ transaction_id: T2, _failed_rules: [has_account] }]

- name: the three currencies are kept however they are spelt, and no other
  table: silver_transactions
  given:
    bronze_transactions:
      - { transaction_id: T1, account_id: A1, amount: 10, currency: ' eur', posted_at: 2026-01-05 09:00:00 }
      - { transaction_id: T2, account_id: A1, amount: 20, currency: GBP, posted_at: 2026-01-05 09:00:00 }
      - { transaction_id: T3, account_id: A1, amount: 30, currency: usd, posted_at: 2026-01-05 09:00:00 }
      - { transaction_id: T4, account_id: A1, amount: 40, currency: XXX, posted_at: 2026-01-05 09:00:00 }
  expect:
    rows:
      - { transaction_id: T1, currency: EUR }
      - { transaction_id: T2, currency: GBP }
      - { transaction_id: T3, currency: USD }
    dropped: [{ transaction_id: T4, _failed_rules: [known_currency] }]

- name: an amount of zero is kept, with a warning
  table: silver_transactions
  given:
    bronze_transactions:
      - { transaction_id: T1, account_id: A1, amount: 0, currency: EUR, posted_at: 2026-01-05 09:00:00 }
  expect:
    rows: [{ transaction_id: T1 }]
    warns: has_amount

- name: a transaction of tomorrow stops the night
  table: silver_transactions
  now: 2026-01-06 02:00:00
  given:
    bronze_transactions:
      - { transaction_id: T1, account_id: A1, amount: 10, currency: EUR, posted_at: 2026-01-07 09:00:00 }
  expect:
    fails: not_future

- name: an amount that is no number is rescued, with a warning
  table: bronze_transactions
  given:
    ${landing}/transactions: [{ transaction_id: T1, amount: ten }]
  expect:
    rows: [{ transaction_id: T1, amount: null }]
    warns: readable

- name: a control total that is no number is rescued, with a warning
  table: bronze_control_totals
  given:
    ${landing}/control: [{ business_date: 2026-01-05, transactions: 2, total: unknown }]
  expect:
    rows: [{ transactions: 2, total: null }]
    warns: readable
