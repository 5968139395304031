-- +goose Up

-- One row, which every commit reads. Only a takeover changes it, so an old snapshot keeps no versions of it to walk.
CREATE TABLE owner (epoch bigint NOT NULL);
INSERT INTO owner VALUES (0);

-- One row, as of the last checkpoint. Reading it by the highest key skips the versions that an old snapshot keeps.
CREATE TABLE totals (
    last_id      bigint PRIMARY KEY,
    stored_bytes bigint NOT NULL
);
INSERT INTO totals VALUES (0, 0);

CREATE TABLE queues (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name       text NOT NULL UNIQUE CHECK (name <> '' AND name NOT LIKE 'amqgres.temp.%'),
    created_at timestamptz NOT NULL DEFAULT now(),
    deleting   boolean NOT NULL DEFAULT false
);

-- A running broker would go on accepting messages for a queue that had been deleted behind its back.
-- +goose StatementBegin
CREATE FUNCTION guard_queues() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'queues cannot be renamed or deleted with SQL' USING HINT = 'Use "amqgres queues delete".';
END $$;
-- +goose StatementEnd
CREATE TRIGGER guard_delete BEFORE DELETE ON queues FOR EACH ROW WHEN (NOT old.deleting) EXECUTE FUNCTION guard_queues();
CREATE TRIGGER guard_rename BEFORE UPDATE ON queues FOR EACH ROW WHEN (old.name <> new.name OR old.id <> new.id) EXECUTE FUNCTION guard_queues();
CREATE TRIGGER guard_truncate BEFORE TRUNCATE ON queues EXECUTE FUNCTION guard_queues();

CREATE TABLE private_queues (
    id        bigint PRIMARY KEY,
    kind      integer NOT NULL,
    name      text NOT NULL,
    topic     text NOT NULL,
    client_id text NOT NULL,
    shared    boolean NOT NULL,
    selector  text NOT NULL,
    no_local  boolean NOT NULL,
    owner     text NOT NULL
);

CREATE TABLE lanes (
    queue_id bigint,
    number   integer,
    head     bigint NOT NULL,
    tail     bigint NOT NULL,
    messages bigint NOT NULL,
    bytes    bigint NOT NULL,
    oldest   bigint NOT NULL,
    PRIMARY KEY (queue_id, number)
);

CREATE TABLE gateways (
    incarnation text PRIMARY KEY,
    record      bytea NOT NULL
);

-- The busy tables keep rows of up to a page inline and uncompressed. Vacuum never truncates them, since that
-- takes an exclusive lock, and the space is about to be used again.
CREATE TABLE journal (
    sequence bigint PRIMARY KEY,
    epoch    bigint NOT NULL,
    entry    bytea NOT NULL
) WITH (toast_tuple_target = 8160, vacuum_truncate = off);
ALTER TABLE journal ALTER entry SET STORAGE EXTERNAL;

CREATE TABLE segments (
    queue_id  bigint,
    id        bigint,
    stored_at bigint NOT NULL,
    wake_at   bigint NOT NULL,
    state     bytea,
    data      bytea NOT NULL,
    PRIMARY KEY (queue_id, id)
) WITH (toast_tuple_target = 8160, vacuum_truncate = off, toast.vacuum_truncate = off);
ALTER TABLE segments ALTER state SET STORAGE EXTERNAL, ALTER data SET STORAGE EXTERNAL;
CREATE INDEX segments_waking ON segments (wake_at, id) WHERE wake_at > 0;

CREATE TABLE bodies (
    id    bigint PRIMARY KEY,
    refs  bigint NOT NULL,
    bytes bigint NOT NULL
) WITH (vacuum_truncate = off);

CREATE TABLE body_parts (
    body_id bigint,
    start   bigint,
    data    bytea NOT NULL,
    PRIMARY KEY (body_id, start)
) WITH (vacuum_truncate = off);
ALTER TABLE body_parts ALTER data SET STORAGE PLAIN;

CREATE TABLE deduplication (
    high    bigint,
    low     bigint,
    expires bigint NOT NULL,
    PRIMARY KEY (high, low)
) WITH (vacuum_truncate = off);
CREATE INDEX deduplication_expiry ON deduplication (expires);

-- The inbox: applications add to it in their own transactions, and storaged empties it.

-- One row, which the owner fills in from its settings.
CREATE TABLE inbox_rules (
    queue_auto_create boolean NOT NULL,
    topic_auto_create boolean NOT NULL,
    topics            text[] NOT NULL,
    address_length    bigint NOT NULL,
    message_size      bigint NOT NULL,
    stored_bytes      bigint NOT NULL
);
INSERT INTO inbox_rules VALUES (true, true, '{}', 1024, 64 << 20, 32::bigint << 30);

CREATE TABLE inbox (
    number           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    xid              xid8 NOT NULL DEFAULT pg_current_xact_id(),
    id               uuid NOT NULL,
    sent_at          timestamptz NOT NULL DEFAULT clock_timestamp(),
    size             bigint NOT NULL,
    delay_ms         bigint NOT NULL,
    ttl_ms           bigint NOT NULL,
    priority         smallint NOT NULL,
    address          text NOT NULL,
    format           text NOT NULL,
    group_id         text NOT NULL,
    deduplication_id text NOT NULL,
    properties       jsonb,
    body             bytea NOT NULL
) WITH (toast_tuple_target = 8160, vacuum_truncate = off);
ALTER TABLE inbox ALTER body SET STORAGE EXTERNAL;
CREATE INDEX inbox_transactions ON inbox (xid);

-- +goose StatementBegin
-- Runs as the sender commits. storaged holds the lock while it waits to be notified, and polls otherwise.
CREATE FUNCTION wake_storaged() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT pg_catalog.pg_try_advisory_xact_lock_shared(x'616d7167'::integer, 2) THEN
        NOTIFY amqgres_inbox;
    END IF;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER wake_storaged AFTER INSERT ON inbox INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION wake_storaged();

-- Only send calls this, with its own rights.
CREATE FUNCTION post(
    address text, format text, body bytea, properties jsonb, delay interval,
    priority integer, group_id text, deduplication_id text, ttl interval
) RETURNS uuid LANGUAGE plpgsql AS $$
DECLARE
    rules    record;
    bare     text := CASE WHEN left(address, 8) IN ('/queues/', '/topics/') THEN substr(address, 9) ELSE address END;
    head     bigint := coalesce(octet_length(properties::text), 0) + coalesce(octet_length(group_id), 0) + coalesce(octet_length(deduplication_id), 0);
    delay_ms numeric := ceil(extract(epoch FROM delay) * 1000);
    ttl_ms   numeric := ceil(extract(epoch FROM ttl) * 1000);
    fault    text;
    id       uuid := gen_random_uuid();
BEGIN
    SELECT r.*, (SELECT t.stored_bytes FROM amqgres.totals t ORDER BY t.last_id DESC LIMIT 1) >= r.stored_bytes AS is_full
    INTO rules FROM amqgres.inbox_rules r;
    fault := CASE
        WHEN coalesce(bare, '') = '' THEN 'the address is empty'
        WHEN octet_length(bare) > rules.address_length THEN format('the address is longer than %s bytes (limits.address-length)', rules.address_length)
        WHEN body IS NULL THEN 'the body is null'
        WHEN octet_length(body) > rules.message_size THEN format('the body is larger than %s bytes (limits.sql-message-size)', rules.message_size)
        WHEN priority NOT BETWEEN 0 AND 9 THEN 'priority must be from 0 to 9'
        WHEN delay_ms < 0 OR delay > interval '100 years' THEN 'delay must be from 0 to 100 years'
        WHEN ttl_ms <= 0 OR ttl > interval '49 days' THEN 'ttl must be more than 0, and at most 49 days'
        WHEN head > 256 << 10 THEN 'the properties, group_id and deduplication_id are larger than 256 KiB'
        WHEN jsonb_typeof(properties) <> 'object' THEN 'properties must be a JSON object'
        WHEN properties @? 'strict $.* ? (@.type() == "object" || @.type() == "array")' THEN 'each property must be a string, number, boolean or null'
    END;
    IF fault IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'amqgres.send: ' || fault;
    ELSIF rules.is_full THEN
        RAISE configuration_limit_exceeded USING MESSAGE = 'amqgres.send: storage is full (limits.stored-bytes)';
    END IF;

    IF starts_with(bare, 'amqgres.temp.') THEN
        NULL; -- Only storaged knows which temporary queues there are just now.
    ELSIF starts_with(address, '/topics/') OR address = ANY(rules.topics) AND address = bare THEN
        IF NOT (rules.topic_auto_create OR bare = ANY(rules.topics)) THEN
            RAISE undefined_object USING MESSAGE = format('amqgres.send: there is no topic %L', bare), HINT = 'Add it to topic.names.';
        END IF;
    ELSIF NOT rules.queue_auto_create THEN
        IF NOT EXISTS (SELECT FROM amqgres.queues WHERE name = bare) THEN
            RAISE undefined_object USING MESSAGE = format('amqgres.send: there is no queue %L', bare), HINT = 'Insert it into amqgres.queues.';
        END IF;
    END IF;

    INSERT INTO amqgres.inbox (id, size, delay_ms, ttl_ms, priority, address, format, group_id, deduplication_id, properties, body)
    VALUES (id, octet_length(body) + head, coalesce(delay_ms, 0), coalesce(ttl_ms, 0), coalesce(priority, 4), address, format,
        coalesce(group_id, ''), coalesce(deduplication_id, ''), properties, body);
    RETURN id;
END $$;

CREATE FUNCTION send(
    address text, body text, properties jsonb DEFAULT NULL, delay interval DEFAULT NULL,
    priority integer DEFAULT NULL, group_id text DEFAULT NULL, deduplication_id text DEFAULT NULL, ttl interval DEFAULT NULL
) RETURNS uuid LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN amqgres.post(address, 'text', convert_to(body, 'UTF8'), properties, delay, priority, group_id, deduplication_id, ttl);
END $$;

CREATE FUNCTION send(
    address text, body jsonb, properties jsonb DEFAULT NULL, delay interval DEFAULT NULL,
    priority integer DEFAULT NULL, group_id text DEFAULT NULL, deduplication_id text DEFAULT NULL, ttl interval DEFAULT NULL
) RETURNS uuid LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN amqgres.post(address, 'json', convert_to(body::text, 'UTF8'), properties, delay, priority, group_id, deduplication_id, ttl);
END $$;

CREATE FUNCTION send(
    address text, body bytea, properties jsonb DEFAULT NULL, delay interval DEFAULT NULL,
    priority integer DEFAULT NULL, group_id text DEFAULT NULL, deduplication_id text DEFAULT NULL, ttl interval DEFAULT NULL
) RETURNS uuid LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN amqgres.post(address, 'binary', body, properties, delay, priority, group_id, deduplication_id, ttl);
END $$;
-- +goose StatementEnd
REVOKE ALL ON ALL FUNCTIONS IN SCHEMA amqgres FROM PUBLIC;

-- The views. Their functions only take bytes apart, so anybody may call them.

-- +goose StatementBegin
CREATE FUNCTION read_number(data bytea, start integer, size integer) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN ('x' || lpad(encode(substr(data, start + 1, size), 'hex'), 16, '0'))::bit(64)::bigint;

-- Lists a segment's records that are not gone. The state starts with the bitmap, as protobuf field 1.
CREATE FUNCTION unpack(data bytea, state bytea)
RETURNS TABLE (place integer, head bytea, body_id bigint, body_size bigint, expires bigint, id_high bigint, id_low bigint)
LANGUAGE plpgsql IMMUTABLE ROWS 20 AS $$
DECLARE
    start   integer := 0;
    present integer;
    size    integer;
    fields  bigint[];
BEGIN
    place := 0;
    WHILE start < length(data) LOOP
        present := get_byte(data, start);
        size := amqgres.read_number(data, start + 1, 4);
        start := start + 5;
        fields := '{}';
        FOR field IN 0..6 LOOP
            IF present & (1 << field) <> 0 THEN
                fields[field] := amqgres.read_number(data, start, 8);
                start := start + 8;
            END IF;
        END LOOP;
        IF state IS NULL OR get_bit(state, 16 + place) = 0 THEN
            head := substr(data, start + 1, size);
            body_id := fields[0];
            body_size := fields[1];
            expires := fields[2];
            id_high := fields[5];
            id_low := fields[6];
            RETURN NEXT;
        END IF;
        start := start + size;
        place := place + 1;
    END LOOP;
END $$;

-- Returns the bytes of an AMQP message's data sections, or of its string or binary value; otherwise null.
CREATE FUNCTION body_of(message bytea) RETURNS bytea LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
    start      integer := 0;
    code       integer;
    width      integer;
    size       integer;
    descriptor bytea;
    body       bytea;
BEGIN
    -- Each section is a zero byte, a descriptor and a value. The high half of a type code gives the width.
    WHILE start < length(message) LOOP
        code := get_byte(message, start);
        IF code = 0 AND descriptor IS NOT NULL THEN
            RETURN NULL; -- Only a body can be a described value, which is neither text nor binary.
        ELSIF code = 0 THEN
            start := start + 1;
            CONTINUE;
        END IF;
        width := CASE WHEN code < 160 THEN 0 WHEN code & 16 = 0 THEN 1 ELSE 4 END;
        size := CASE WHEN width > 0 THEN amqgres.read_number(message, start + 1, width) ELSE (1 << ((code >> 4) - 4)) >> 1 END;
        start := start + 1 + width;
        IF descriptor IS NULL THEN
            descriptor := ltrim(substr(message, start + 1, size), '\x00'::bytea);
        ELSE
            IF descriptor IN ('\x75', 'amqp:data:binary') OR descriptor IN ('\x77', 'amqp:amqp-value:*') AND code & ~17 = 160 THEN
                body := coalesce(body, '') || substr(message, start + 1, size);
            END IF;
            descriptor := NULL;
        END IF;
        start := start + size;
    END LOOP;
    RETURN body;
END $$;
-- +goose StatementEnd

CREATE VIEW all_queues AS
SELECT id, name, 'queue' AS kind, NULL::text AS subscription, NULL::text AS client_id FROM queues
UNION ALL
SELECT id, CASE WHEN topic = '' THEN name ELSE topic END,
    (ARRAY['durable-subscription', 'volatile-subscription', 'temporary-queue'])[kind],
    CASE WHEN topic <> '' THEN nullif(name, '') END, nullif(client_id, '')
FROM private_queues WHERE kind <= 3;

CREATE VIEW queue_figures AS
SELECT q.name, q.kind, q.subscription, q.client_id,
    coalesce(sum(l.messages) FILTER (WHERE l.number < 10), 0)::bigint AS messages,
    coalesce(sum(l.messages) FILTER (WHERE l.number = 10), 0)::bigint AS scheduled,
    coalesce(sum(l.bytes), 0)::bigint AS bytes,
    to_timestamp(min(l.oldest) FILTER (WHERE l.number < 10) / 1000.0) AS oldest
FROM all_queues q LEFT JOIN lanes l ON l.queue_id = q.id
GROUP BY q.id, q.name, q.kind, q.subscription, q.client_id;

-- OFFSET 0 keeps the scan of each queue apart, so that it goes by the index and stops at a LIMIT.
-- || '' fetches a large segment once, and not at each use.
CREATE VIEW messages AS
SELECT q.name, q.kind, q.subscription, q.client_id,
    encode(int8send(coalesce(r.id_high, (s.id + r.place) >> 16 << 16 | 32768))
        || int8send(coalesce(r.id_low, (1::bigint << 63) | ((s.id + r.place) & 65535))), 'hex')::uuid AS id,
    s.id + r.place AS position,
    CASE WHEN s.id >> 59 < 10 THEN 9 - (s.id >> 59)::integer END AS priority,
    to_timestamp(s.stored_at / 1000.0) AS stored_at,
    CASE WHEN s.id >> 59 = 10 THEN to_timestamp(s.wake_at / 1000.0) END AS due_at,
    to_timestamp(r.expires / 1000.0) AS expires_at,
    length(r.head) + coalesce(r.body_size, 0) AS size,
    body_of(r.head || coalesce((SELECT string_agg(data, '' ORDER BY start) FROM body_parts WHERE body_id = r.body_id), '')) AS body,
    r.head || coalesce((SELECT string_agg(data, '' ORDER BY start) FROM body_parts WHERE body_id = r.body_id), '') AS amqp
FROM all_queues q,
    LATERAL (SELECT * FROM segments WHERE queue_id = q.id ORDER BY id OFFSET 0) s,
    LATERAL unpack(s.data || '', s.state) r;
