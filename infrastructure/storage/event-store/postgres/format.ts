// The stored format. A change that older releases would misread needs a new version.
export const FORMAT_VERSION = 2
/** Release 0.1.0 wrote this version. It is read as it is, and a writer raises it. */
export const OLDEST_VERSION = 1

/** The SQLSTATE that `if_history_kept` raises. */
export const HISTORY_LOST = 'LB001'

const DROP_STEP_BYTES = 4 * 1024 * 1024
const DROP_STEP_RECORDS = 500

export const TABLES = `
CREATE TABLE ledgerbus (format integer NOT NULL);
INSERT INTO ledgerbus VALUES (${FORMAT_VERSION});

CREATE TABLE records (
  position bigint PRIMARY KEY,
  stream text COLLATE "C" NOT NULL,
  revision bigint NOT NULL,
  type text NOT NULL,
  hash text NOT NULL,
  body text NOT NULL,
  payloads bytea NOT NULL, -- each after its length, a big-endian 32-bit integer
  UNIQUE (stream, revision)
);
-- Compression would be paid for while every other append waits.
ALTER TABLE records ALTER body SET STORAGE EXTERNAL, ALTER payloads SET STORAGE EXTERNAL;

CREATE TABLE last_dropped ( -- so that revisions and positions are never reused
  stream text COLLATE "C" PRIMARY KEY,
  revision bigint NOT NULL,
  position bigint NOT NULL
);
CREATE INDEX ON last_dropped (position);

CREATE TABLE secrets (
  ref text COLLATE "C" PRIMARY KEY,
  sealed bytea NOT NULL
);`

// Where a stream or the ledger ends is read from its last record. A counter's row would be rewritten by every commit,
// and could not be vacuumed while a backup runs.
const ENDS = `
CREATE OR REPLACE FUNCTION last_position() RETURNS bigint STABLE LANGUAGE plpgsql AS $$ BEGIN
  RETURN greatest((SELECT max(position) FROM records), (SELECT max(position) FROM last_dropped), 0);
END $$;

CREATE OR REPLACE FUNCTION last_revision(of_stream text) RETURNS bigint STABLE LANGUAGE plpgsql AS $$ BEGIN
  RETURN coalesce(
    (SELECT revision FROM records WHERE stream = of_stream ORDER BY revision DESC LIMIT 1),
    (SELECT revision FROM last_dropped WHERE stream = of_stream),
    -1);
END $$;`

/** SQL for whether the ledger still reaches the first position, and has no record with another hash at the second. */
export const historyKept = (reached: string, position: string, hash: string): string =>
  `(last_position() >= ${reached} AND NOT EXISTS (SELECT FROM records WHERE position = ${position} AND hash <> ${hash}))`

// Every write passes its first argument through this function. The check then belongs to the write's transaction, and
// its locks keep a restore from replacing the tables before the commit.
const GUARD = `
CREATE OR REPLACE FUNCTION if_history_kept(argument anyelement, reached bigint, seen_position bigint, seen_hash text)
RETURNS anyelement LANGUAGE plpgsql AS $$ BEGIN
  LOCK ledgerbus IN ACCESS SHARE MODE;
  IF ${historyKept('reached', 'seen_position', 'seen_hash')} THEN RETURN argument; END IF;
  RAISE 'the ledger has lost records' USING ERRCODE = '${HISTORY_LOST}';
END $$;`

// Positions are given out under a lock that is held until the commit is visible, so they become visible in order.
// Each procedure commits by itself. Even a lone statement would otherwise keep its locks until the client had sent
// one more message, and a client can freeze before it does.
const WRITES = `
CREATE OR REPLACE PROCEDURE append(
  streams text[], expected bigint[], counts integer[], -- of each append
  types text[], hashes text[], bodies text[], blobs bytea[], -- of each record
  INOUT position_before bigint, INOUT revisions_found bigint[]
) LANGUAGE plpgsql AS $$
DECLARE
  reached bigint;
  passed integer := 0;
BEGIN
  LOCK ledgerbus IN EXCLUSIVE MODE;
  position_before := last_position();
  reached := position_before;
  FOR a IN 1..cardinality(streams) LOOP
    revisions_found[a] := last_revision(streams[a]);
    IF revisions_found[a] = expected[a] THEN
      FOR r IN 1..counts[a] LOOP
        INSERT INTO records VALUES (reached + r, streams[a], expected[a] + r,
          types[passed + r], hashes[passed + r], bodies[passed + r], blobs[passed + r]);
      END LOOP;
      reached := reached + counts[a];
    END IF;
    passed := passed + counts[a];
  END LOOP;
  COMMIT;
  -- A transaction that notifies holds one lock of the whole cluster while it commits, so it must not wait for the disk.
  IF reached > position_before THEN
    SET LOCAL synchronous_commit = off;
    PERFORM pg_notify(current_schema(), reached::text);
    COMMIT;
  END IF;
END $$;

CREATE OR REPLACE PROCEDURE start_at(of_stream text, first_revision bigint) LANGUAGE plpgsql AS $$ BEGIN
  LOCK ledgerbus IN EXCLUSIVE MODE;
  IF first_revision > 0 AND last_revision(of_stream) = -1 THEN
    INSERT INTO last_dropped VALUES (of_stream, first_revision - 1, 0);
  END IF;
  COMMIT;
END $$;

CREATE OR REPLACE PROCEDURE drop_some(of_stream text, before_revision bigint, INOUT dropped boolean) LANGUAGE plpgsql AS $$
DECLARE
  gone bigint := coalesce((SELECT revision FROM last_dropped WHERE stream = of_stream), -1);
  bytes bigint := 0;
  final record;
BEGIN
  FOR final IN
    SELECT revision, position, octet_length(body) + octet_length(payloads) AS size FROM records
    WHERE stream = of_stream AND revision > gone AND revision < before_revision
    ORDER BY revision LIMIT ${DROP_STEP_RECORDS}
  LOOP
    bytes := bytes + final.size;
    EXIT WHEN bytes >= ${DROP_STEP_BYTES};
  END LOOP;
  dropped := FOUND;
  IF dropped THEN
    INSERT INTO last_dropped AS old VALUES (of_stream, final.revision, final.position)
    ON CONFLICT (stream) DO UPDATE SET revision = excluded.revision, position = excluded.position
    WHERE old.revision < excluded.revision;
    DELETE FROM records WHERE stream = of_stream AND revision > gone AND revision <= final.revision;
  END IF;
  COMMIT;
END $$;`

/** Nodes of an earlier release may still be calling these routines, so their arguments must not change. */
export const ROUTINES = ENDS + GUARD + WRITES
/** A schema without this routine has those of an earlier release. */
export const NEWEST_ROUTINE = 'if_history_kept'
