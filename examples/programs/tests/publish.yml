- name: only the risky orders are published
  table: risky_orders
  given:
    score: [{ id: 1, risk: 0.1 }, { id: 2, risk: 0.9 }]
  expect:
    rows: [{ id: 2 }]
