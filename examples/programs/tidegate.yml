name: shop

variables:
  api_url: http://127.0.0.1:8123/orders
  python: python3

programs:
  fetch_orders:
    command: [tsx, programs/fetch-orders.ts]
    env: { API_URL: '${api_url}' }
    schema: id BIGINT, customer STRING, amount DOUBLE
    timeout: 10m
  score:
    command: ['${python}', programs/score.py]
    inputs: [orders]
    schema: id BIGINT, risk DOUBLE

jobs:
  nightly:
    tasks:
      ingest: { pipeline: ingest }
      publish: { pipeline: publish, depends_on: [ingest] }
