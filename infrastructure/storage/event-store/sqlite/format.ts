import type { Layout } from '../../sqlite.js'

/** Release 0.1.0 wrote this version. It is read as it is, and the first write raises it. */
export const OLDEST_VERSION = 1

/** The stored format. A change that older releases would misread needs a new version. */
export const FORMAT: Layout = {
  applicationId: 0x4c_42_55_53, // "LBUS"
  version: 2,
  // Even the smallest commit writes two or three pages. Smaller pages would take more writes for a large record, and
  // waste more space on records of a kilobyte or two.
  pageBytes: 8192,
  // Where a stream or the ledger ends is read from its last record, so an append writes no counter's page.
  schema: `
CREATE TABLE records (
  position INTEGER PRIMARY KEY,
  stream TEXT NOT NULL,
  revision INTEGER NOT NULL,
  type TEXT NOT NULL,
  hash TEXT NOT NULL,
  body TEXT NOT NULL,
  payloads BLOB NOT NULL -- each after its length, a big-endian 32-bit integer
) STRICT;
CREATE UNIQUE INDEX records_by_stream ON records (stream, revision);

CREATE TABLE last_dropped ( -- so that revisions and positions are never reused
  stream TEXT PRIMARY KEY,
  revision INTEGER NOT NULL,
  position INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX last_dropped_by_position ON last_dropped (position);
`,
}
