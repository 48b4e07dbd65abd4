-- A random number tells a sale from a deleted one that had its id. The reports have used created_at for that so far.
ALTER TABLE flashgate_sales ADD COLUMN incarnation bigint NOT NULL DEFAULT 0;
UPDATE flashgate_sales SET incarnation = created_at;
ALTER TABLE flashgate_reports RENAME COLUMN sale_created_at TO incarnation;
ALTER TABLE flashgate_report_points RENAME COLUMN sale_created_at TO incarnation;
DELETE FROM flashgate_reports WHERE (sale_id, incarnation) NOT IN (SELECT id, incarnation FROM flashgate_sales);
DELETE FROM flashgate_report_points WHERE (sale_id, incarnation) NOT IN (SELECT id, incarnation FROM flashgate_sales);

CREATE TABLE flashgate_sale_versions (
    sale_id         text COLLATE "C" NOT NULL,
    version         bigint NOT NULL,
    created_at      bigint NOT NULL,
    definition      text NOT NULL,    -- JSON
    goods_version   bigint NOT NULL,  -- since when its titles and metadata have been the same
    metadata_fields text NOT NULL,    -- JSON: the names that its metadata has had so far
    PRIMARY KEY (sale_id, version)
);

ALTER TABLE flashgate_orders ADD COLUMN sale_version bigint NOT NULL DEFAULT 0;  -- which priced it; 0 is the first
ALTER TABLE flashgate_orders ADD COLUMN thaws bigint NOT NULL DEFAULT 0;         -- how many of its sale's its pay_by includes
-- A freeze no longer touches the orders.
UPDATE flashgate_orders SET expires_at = pay_by WHERE sale_id IN (SELECT id FROM flashgate_sales WHERE definition LIKE '%"frozen_at":%')
    AND status = 'confirmed' AND pay_by > 0 AND expires_at = 0;

-- An order's address from one of its versions on. New events have no copy of it.
CREATE TABLE flashgate_addresses (
    order_id text COLLATE "C" NOT NULL,
    version  bigint NOT NULL,
    shipping text NOT NULL,  -- JSON
    PRIMARY KEY (order_id, version)
);
INSERT INTO flashgate_addresses SELECT id, version, shipping FROM flashgate_orders WHERE shipping <> '';
ALTER TABLE flashgate_orders DROP COLUMN shipping;

-- Erasures that have begun, and are not finished.
CREATE TABLE flashgate_erasures (
    user_id        text COLLATE "C" PRIMARY KEY,
    force          boolean NOT NULL,
    sends_webhooks boolean NOT NULL,
    alias          text NOT NULL,
    sale_ids       text NOT NULL,   -- JSON
    resume_at      bigint NOT NULL  -- when any node may take it up
);

-- The last erasure of all of a sale's buyers.
CREATE TABLE flashgate_sale_erasures (
    sale_id        text COLLATE "C" PRIMARY KEY,
    operator       text NOT NULL,
    sends_webhooks boolean NOT NULL,
    stage          text NOT NULL,
    after_order    text NOT NULL,    -- how far its stage has come
    after_event    bigint NOT NULL,
    buyer_count    bigint NOT NULL,
    order_count    bigint NOT NULL,
    left_count     bigint NOT NULL,
    left_by_reason text NOT NULL,    -- JSON
    begun_at       bigint NOT NULL,
    resume_at      bigint NOT NULL   -- when any node may take it up; 0 once it is finished
);
CREATE INDEX flashgate_sale_erasures_unfinished ON flashgate_sale_erasures (resume_at) WHERE resume_at > 0;

ALTER TABLE flashgate_payments ADD COLUMN rank bigint NOT NULL DEFAULT 3;  -- orders the calls that are due
UPDATE flashgate_payments SET asked_at = 0, close_at = 0, rank = CASE WHEN status = 'refund_due' THEN 2 WHEN url <> '' THEN 0 ELSE 3 END
    WHERE call_at > 0 AND status <> 'open';
UPDATE flashgate_payments SET close_at = pay_by WHERE call_at > 0 AND status = 'open' AND url <> '' AND close_at = 0;
UPDATE flashgate_payments SET rank = 1 WHERE status = 'open' AND url = '' AND provider IN ('alipay', 'stripe');

ALTER TABLE flashgate_installation ADD COLUMN polled_at bigint NOT NULL DEFAULT 0;  -- when a node was last known to run

-- Random numbers that tell a node whether what it remembers still holds. The first changes with every commit that
-- changes this row or adds an event. ledger.Stamps explains the others.
ALTER TABLE flashgate_sales ADD COLUMN stamp bigint NOT NULL DEFAULT 1;
ALTER TABLE flashgate_sales ADD COLUMN buyers_stamp bigint NOT NULL DEFAULT 1;
ALTER TABLE flashgate_sales ADD COLUMN counts_stamp bigint NOT NULL DEFAULT 1;

ALTER TABLE flashgate_log ADD COLUMN sale_id text COLLATE "C" NOT NULL DEFAULT '';  -- set if the target is an order
UPDATE flashgate_log SET sale_id = o.sale_id FROM flashgate_orders AS o WHERE o.id = flashgate_log.target AND flashgate_log.action LIKE 'order.%';
CREATE INDEX flashgate_log_of_sale ON flashgate_log (sale_id, id) WHERE sale_id <> '';
