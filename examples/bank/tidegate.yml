name: bank

variables:
  landing: landing # where the core banking system drops its files

jobs:
  nightly:
    schedule: { cron: '0 2 * * *', timezone: Europe/London } # while `tidegate serve` runs
    tasks:
      ingest: { pipeline: ingest, timeout: 30m }
      validate: { pipeline: validate, depends_on: [ingest] }
      publish: { pipeline: publish, depends_on: [validate] }
