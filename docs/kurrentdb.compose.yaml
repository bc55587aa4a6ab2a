# One KurrentDB node for trying ledgerbus and running its tests. It has no TLS and no passwords, and keeps nothing.
services:
  kurrentdb:
    image: kurrentplatform/kurrentdb:26.1.1
    ports:
      - 127.0.0.1:2113:2113
    environment:
      KURRENTDB_INSECURE: 'true'
      # The stream browser needs these, and they put links among the ledger's events, as on most servers.
      KURRENTDB_ENABLE_ATOM_PUB_OVER_HTTP: 'true'
      KURRENTDB_RUN_PROJECTIONS: System
      KURRENTDB_START_STANDARD_PROJECTIONS: 'true'
      # The default of older servers, and the least that ledgerbus needs.
      KURRENTDB_MAX_APPEND_SIZE: '1048576'
      KURRENTDB_MAX_APPEND_EVENT_SIZE: '1048576'
