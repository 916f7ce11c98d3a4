# These trips are made up. Only the files tell the columns of bronze_trips, so their types come from the values here.

- name: a trip without passengers, without a fare or that ends before it starts is quarantined
  table: silver_trips
  given:
    bronze_trips: fixtures/trips.csv
  expect:
    rows: [{ fare: 7.00, total: 8.80 }]
    dropped:
      - { total: 1.00, _failed_rules: [has_passengers] }
      - { total: 2.00, _failed_rules: [paid_fare] }
      - { total: 3.00, _failed_rules: [ends_later] }
      - { total: 4.00, _failed_rules: [has_passengers, paid_fare] }

- name: a trip that did not move is kept, with a warning
  table: silver_trips
  given:
    bronze_trips:
      - pickup_datetime: 2019-01-15 08:00:00
        dropoff_datetime: 2019-01-15 08:01:00
        passenger_count: 1
        trip_distance: 0
        fare_amount: 2.50
  expect:
    rows: [{ trip_date: 2019-01-15, fare: 2.50, total: null }]
    warns: moved

- name: a trip in the future stops the night
  table: silver_trips
  now: 2019-02-01 02:00:00
  given:
    bronze_trips: [{ pickup_datetime: 2088-01-24 00:25:00 }]
  expect:
    fails: not_future

- name: a trip from before the congestion surcharge is kept, with a warning
  table: bronze_trips
  now: 2019-02-01 02:00:00
  given:
    ${landing}/trips/2019-01.csv:
      [{ vendor_id: 1, congestion_surcharge: null }, { vendor_id: 2, congestion_surcharge: 2.5 }]
  expect:
    rows:
      - { vendor_id: 1, source_file: 2019-01.csv, loaded_at: 2019-02-01 02:00:00 }
      - { vendor_id: 2, source_file: 2019-01.csv, loaded_at: 2019-02-01 02:00:00 }
    warns: surcharge_known

- name: a month with fewer than 10,000 trips fails
  table: month_checks
  given:
    ${landing}/trips: fixtures/trips.csv
  expect:
    fails: month_complete

- name: each trip is in silver or in its quarantine
  table: row_balance
  given:
    ${landing}/trips: fixtures/trips.csv
  expect:
    rows: [{ bronze: 5, silver: 1, quarantined: 4 }]

- name: a trip that is in neither fails the balance
  table: row_balance
  given:
    bronze_trips: fixtures/trips.csv
    silver_trips: []
  expect:
    fails: nothing_lost

- name: revenue counts only the good trips
  table: daily_revenue
  given:
    ${landing}/trips: fixtures/trips.csv
  expect:
    rows: [{ trip_date: 2019-01-15, trips: 1, revenue: 8.80 }]
