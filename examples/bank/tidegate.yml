name: bank

variables:
  landing: landing # where the core banking system drops its files

jobs:
  nightly:
    tasks:
      ingest: { pipeline: ingest }
      validate: { pipeline: validate, depends_on: [ingest] }
      publish: { pipeline: publish, depends_on: [validate] }
