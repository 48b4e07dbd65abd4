-- An order that is there already may have been shipped, so it does not become due.
ALTER TABLE flashgate_orders ADD COLUMN due_to_ship boolean NOT NULL DEFAULT false;  -- from the moment it is final until it is fulfilled
ALTER TABLE flashgate_orders ADD COLUMN fulfilled_at bigint NOT NULL DEFAULT 0;
ALTER TABLE flashgate_orders ADD COLUMN fulfil_reference text NOT NULL DEFAULT '';
ALTER TABLE flashgate_orders ADD COLUMN disputed boolean NOT NULL DEFAULT false;

-- The references under which all of a sale's fulfillable orders have been taken. Such a reference takes no more.
CREATE TABLE flashgate_shipments (
    sale_id     text COLLATE "C" NOT NULL,
    reference   text COLLATE "C" NOT NULL,
    order_count bigint NOT NULL,
    finished    boolean NOT NULL,
    PRIMARY KEY (sale_id, reference)
);

ALTER TABLE flashgate_payments RENAME COLUMN check_at TO call_at;
ALTER TABLE flashgate_payments RENAME COLUMN _method TO method;
ALTER TABLE flashgate_payments RENAME COLUMN _asked_at TO asked_at;
ALTER TABLE flashgate_payments RENAME COLUMN _waited_ms TO waited_ms;
ALTER TABLE flashgate_payments RENAME COLUMN _called TO called;
ALTER TABLE flashgate_payments RENAME COLUMN _close_at TO close_at;
ALTER TABLE flashgate_payments RENAME COLUMN _refused_at TO refused_at;
ALTER TABLE flashgate_payments ADD COLUMN changed_at bigint NOT NULL DEFAULT 0;         -- when its status or dispute last changed
ALTER TABLE flashgate_payments ADD COLUMN dispute text NOT NULL DEFAULT '';
ALTER TABLE flashgate_payments ADD COLUMN refund_reference text NOT NULL DEFAULT '';
ALTER TABLE flashgate_payments ADD COLUMN sent_by_hand boolean NOT NULL DEFAULT false;  -- its refund did not pass its provider

-- Format 2 signed an Alipay link for two hours at most. A payment's pay_by now says when its link lapses.
UPDATE flashgate_payments SET close_at = CASE WHEN close_at > 0 THEN close_at ELSE pay_by END, pay_by = created_at + 7200000
    WHERE status = 'open' AND method = 'mobile_web' AND url <> '' AND pay_by > created_at + 7200000;

ALTER TABLE flashgate_payments ADD COLUMN lines text NOT NULL DEFAULT 'null';  -- JSON: what its page lists
ALTER TABLE flashgate_payments ADD COLUMN returns text NOT NULL DEFAULT '{}';  -- JSON: its partial refunds, and what the journal has
ALTER TABLE flashgate_payments ADD COLUMN parts_due bigint NOT NULL DEFAULT 0;  -- the sum of its partial refunds that are not sent
UPDATE flashgate_payments SET returns = '{"refunded":' || amount || '}' WHERE status = 'refunded' AND amount > 0;
DROP INDEX flashgate_payments_owed;
CREATE INDEX flashgate_payments_owed ON flashgate_payments (id) WHERE status = 'refund_due' OR parts_due > 0;
CREATE INDEX flashgate_payments_disputed ON flashgate_payments (id) WHERE dispute = 'open';

-- Every movement of money. A row never changes.
CREATE TABLE flashgate_journal (
    id         text COLLATE "C" PRIMARY KEY,  -- starts with at, in 13 digits
    at         bigint NOT NULL,
    kind       text NOT NULL,
    sale_id    text COLLATE "C" NOT NULL,
    order_id   text NOT NULL,
    payment_id text NOT NULL,
    provider   text NOT NULL,
    amount     bigint NOT NULL,  -- negative if the money has left
    currency   text NOT NULL,
    reference  text NOT NULL
);
CREATE INDEX flashgate_journal_of_sale ON flashgate_journal (sale_id, id);

-- Asking what became of settled money has a queue of its own, which can be long without slowing the urgent calls.
DROP INDEX flashgate_payments_to_check;
CREATE INDEX flashgate_payments_to_call ON flashgate_payments (provider, call_at) WHERE call_at > 0 AND (status NOT IN ('paid', 'refunded') OR parts_due > 0);
CREATE INDEX flashgate_payments_to_review ON flashgate_payments (provider, call_at) WHERE call_at > 0 AND status IN ('paid', 'refunded') AND parts_due = 0;

-- Money that has reached a node which could not record it at once. Its order does not expire.
CREATE TABLE flashgate_arrivals (
    arrival text COLLATE "C" PRIMARY KEY  -- JSON
);

-- Money that a provider has taken for a payment which this database does not have.
CREATE TABLE flashgate_unknown_payments (
    id               text COLLATE "C" PRIMARY KEY,
    order_id         text COLLATE "C" NOT NULL,  -- these two are as the provider gave them, or empty
    sale_id          text COLLATE "C" NOT NULL,
    provider         text NOT NULL,
    amount           bigint NOT NULL,
    currency         text NOT NULL,
    reference        text COLLATE "C" NOT NULL,
    refunded         boolean NOT NULL DEFAULT false,
    refund_reference text NOT NULL DEFAULT '',
    sent_by_hand     boolean NOT NULL DEFAULT false,
    UNIQUE (provider, reference)
);
