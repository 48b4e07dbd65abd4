--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: flashgate_addresses; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_addresses (
    order_id text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    shipping text NOT NULL
);


--
-- Name: flashgate_alternatives; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_alternatives (
    sale_id text NOT NULL COLLATE pg_catalog."C",
    queue text NOT NULL COLLATE pg_catalog."C",
    place text NOT NULL COLLATE pg_catalog."C",
    order_id text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: flashgate_arrivals; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_arrivals (
    arrival text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: flashgate_block_list; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_block_list (
    last_number bigint NOT NULL,
    size bigint NOT NULL
);


--
-- Name: flashgate_blocks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_blocks (
    user_id text NOT NULL COLLATE pg_catalog."C",
    number bigint NOT NULL,
    created_at bigint NOT NULL,
    settled boolean NOT NULL
);


--
-- Name: flashgate_deleted_sales; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_deleted_sales (
    id text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    epoch bigint NOT NULL
);


--
-- Name: flashgate_draw_pages; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_draw_pages (
    sale_id text NOT NULL COLLATE pg_catalog."C",
    first_rank bigint NOT NULL,
    last_key text NOT NULL COLLATE pg_catalog."C",
    entries text NOT NULL
);


--
-- Name: flashgate_erasures; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_erasures (
    user_id text NOT NULL COLLATE pg_catalog."C",
    force boolean NOT NULL,
    sends_webhooks boolean NOT NULL,
    alias text NOT NULL,
    sale_ids text NOT NULL,
    resume_at bigint NOT NULL
);


--
-- Name: flashgate_events; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_events (
    sale_id text NOT NULL COLLATE pg_catalog."C",
    first_event bigint NOT NULL,
    last_event bigint NOT NULL,
    created_at bigint NOT NULL,
    continued boolean NOT NULL,
    unsent boolean NOT NULL,
    changes text NOT NULL,
    tag text DEFAULT ''::text NOT NULL,
    withheld boolean DEFAULT false NOT NULL
);


--
-- Name: flashgate_installation; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_installation (
    id text NOT NULL,
    format bigint NOT NULL,
    converting boolean DEFAULT false NOT NULL,
    polled_at bigint DEFAULT 0 NOT NULL
);


--
-- Name: flashgate_journal; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_journal (
    id text NOT NULL COLLATE pg_catalog."C",
    at bigint NOT NULL,
    kind text NOT NULL,
    sale_id text NOT NULL COLLATE pg_catalog."C",
    order_id text NOT NULL,
    payment_id text NOT NULL,
    provider text NOT NULL,
    amount bigint NOT NULL,
    currency text NOT NULL,
    reference text NOT NULL
);


--
-- Name: flashgate_log; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_log (
    id text NOT NULL COLLATE pg_catalog."C",
    at bigint NOT NULL,
    operator text NOT NULL COLLATE pg_catalog."C",
    action text NOT NULL,
    target text NOT NULL COLLATE pg_catalog."C",
    edits text NOT NULL,
    sale_id text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: flashgate_operators; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_operators (
    name text NOT NULL COLLATE pg_catalog."C",
    role text NOT NULL,
    token_hash text NOT NULL,
    created_at bigint NOT NULL
);


--
-- Name: flashgate_orders; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_orders (
    id text NOT NULL COLLATE pg_catalog."C",
    sale_id text NOT NULL COLLATE pg_catalog."C",
    user_id text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    variant_id text NOT NULL COLLATE pg_catalog."C",
    quantity bigint NOT NULL,
    amount bigint NOT NULL,
    currency text NOT NULL,
    status text NOT NULL,
    version bigint NOT NULL,
    reason text NOT NULL,
    created_at bigint NOT NULL,
    pay_by bigint NOT NULL,
    expires_at bigint NOT NULL,
    paid_at bigint NOT NULL,
    restocked boolean NOT NULL,
    place text NOT NULL COLLATE pg_catalog."C",
    events text NOT NULL,
    uncounted boolean DEFAULT false NOT NULL,
    not_drawn boolean DEFAULT false NOT NULL,
    person text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    alternatives text DEFAULT 'null'::text NOT NULL,
    first_choice text DEFAULT ''::text NOT NULL,
    sale_title text DEFAULT ''::text NOT NULL,
    items text DEFAULT 'null'::text NOT NULL,
    fees text DEFAULT 'null'::text NOT NULL,
    refunds text DEFAULT 'null'::text NOT NULL,
    refunded_amount bigint DEFAULT 0 NOT NULL,
    refunded_units bigint DEFAULT 0 NOT NULL,
    restocked_units bigint DEFAULT 0 NOT NULL,
    queue text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    due_to_ship boolean DEFAULT false NOT NULL,
    fulfilled_at bigint DEFAULT 0 NOT NULL,
    fulfil_reference text DEFAULT ''::text NOT NULL,
    disputed boolean DEFAULT false NOT NULL,
    sale_version bigint DEFAULT 0 NOT NULL,
    thaws bigint DEFAULT 0 NOT NULL
);


--
-- Name: flashgate_payments; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_payments (
    id text NOT NULL COLLATE pg_catalog."C",
    order_id text NOT NULL COLLATE pg_catalog."C",
    sale_id text NOT NULL COLLATE pg_catalog."C",
    provider text NOT NULL,
    amount bigint NOT NULL,
    currency text NOT NULL,
    status text NOT NULL,
    reference text NOT NULL,
    url text NOT NULL,
    handle text NOT NULL,
    title text NOT NULL,
    created_at bigint NOT NULL,
    pay_by bigint NOT NULL,
    call_at bigint NOT NULL,
    attempts bigint NOT NULL,
    last_error text NOT NULL,
    method text DEFAULT ''::text NOT NULL,
    asked_at bigint DEFAULT 0 NOT NULL,
    waited_ms bigint DEFAULT 0 NOT NULL,
    called boolean DEFAULT true NOT NULL,
    close_at bigint DEFAULT 0 NOT NULL,
    refused_at bigint DEFAULT 0 NOT NULL,
    changed_at bigint DEFAULT 0 NOT NULL,
    dispute text DEFAULT ''::text NOT NULL,
    refund_reference text DEFAULT ''::text NOT NULL,
    sent_by_hand boolean DEFAULT false NOT NULL,
    lines text DEFAULT 'null'::text NOT NULL,
    returns text DEFAULT '{}'::text NOT NULL,
    parts_due bigint DEFAULT 0 NOT NULL,
    rank bigint DEFAULT 3 NOT NULL
);


--
-- Name: flashgate_providers; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_providers (
    name text NOT NULL,
    down_since bigint DEFAULT 0 NOT NULL,
    failed_at bigint DEFAULT 0 NOT NULL,
    failure text DEFAULT ''::text NOT NULL,
    refused_at bigint DEFAULT 0 NOT NULL,
    refusal text DEFAULT ''::text NOT NULL
);


--
-- Name: flashgate_report_points; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_report_points (
    sale_id text NOT NULL COLLATE pg_catalog."C",
    incarnation bigint NOT NULL,
    at bigint NOT NULL,
    span_ms bigint NOT NULL,
    attempts bigint NOT NULL,
    remaining bigint NOT NULL,
    unpaid bigint NOT NULL,
    stamp_micros bigint NOT NULL
);


--
-- Name: flashgate_report_variants; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_report_variants (
    sale_id text NOT NULL COLLATE pg_catalog."C",
    incarnation bigint NOT NULL,
    variant_id text NOT NULL COLLATE pg_catalog."C",
    users bytea NOT NULL
);


--
-- Name: flashgate_reports; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_reports (
    sale_id text NOT NULL COLLATE pg_catalog."C",
    incarnation bigint NOT NULL,
    attempts text NOT NULL,
    watchers bytea,
    buyers bytea,
    node_saves text NOT NULL,
    point_count bigint NOT NULL
);


--
-- Name: flashgate_sale_erasures; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_sale_erasures (
    sale_id text NOT NULL COLLATE pg_catalog."C",
    operator text NOT NULL,
    sends_webhooks boolean NOT NULL,
    stage text NOT NULL,
    after_order text NOT NULL,
    after_event bigint NOT NULL,
    buyer_count bigint NOT NULL,
    order_count bigint NOT NULL,
    left_count bigint NOT NULL,
    left_by_reason text NOT NULL,
    begun_at bigint NOT NULL,
    resume_at bigint NOT NULL
);


--
-- Name: flashgate_sale_versions; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_sale_versions (
    sale_id text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    created_at bigint NOT NULL,
    definition text NOT NULL,
    goods_version bigint NOT NULL,
    metadata_fields text NOT NULL
);


--
-- Name: flashgate_sales; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_sales (
    id text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    definition text NOT NULL,
    draw_seed text NOT NULL,
    draw_stock text NOT NULL,
    waiters bigint NOT NULL,
    last_event bigint NOT NULL,
    epoch bigint NOT NULL,
    resume_at bigint NOT NULL,
    cursor_id text NOT NULL,
    cursor_nonce text NOT NULL,
    closed_at bigint NOT NULL,
    retired boolean NOT NULL,
    due_at bigint NOT NULL,
    marks text DEFAULT '{}'::text NOT NULL,
    person_key text DEFAULT ''::text NOT NULL,
    incarnation bigint DEFAULT 0 NOT NULL,
    stamp bigint DEFAULT 1 NOT NULL,
    buyers_stamp bigint DEFAULT 1 NOT NULL,
    counts_stamp bigint DEFAULT 1 NOT NULL
);


--
-- Name: flashgate_shipments; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_shipments (
    sale_id text NOT NULL COLLATE pg_catalog."C",
    reference text NOT NULL COLLATE pg_catalog."C",
    order_count bigint NOT NULL,
    finished boolean NOT NULL
);


--
-- Name: flashgate_stock; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_stock (
    sale_id text NOT NULL COLLATE pg_catalog."C",
    variant_id text NOT NULL COLLATE pg_catalog."C",
    stock bigint NOT NULL,
    held bigint NOT NULL,
    CONSTRAINT flashgate_no_oversell CHECK (((held >= 0) AND (held <= stock)))
);


--
-- Name: flashgate_unblocks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_unblocks (
    number bigint NOT NULL,
    block_number bigint NOT NULL
);


--
-- Name: flashgate_unknown_payments; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_unknown_payments (
    id text NOT NULL COLLATE pg_catalog."C",
    order_id text NOT NULL COLLATE pg_catalog."C",
    sale_id text NOT NULL COLLATE pg_catalog."C",
    provider text NOT NULL,
    amount bigint NOT NULL,
    currency text NOT NULL,
    reference text NOT NULL COLLATE pg_catalog."C",
    refunded boolean DEFAULT false NOT NULL,
    refund_reference text DEFAULT ''::text NOT NULL,
    sent_by_hand boolean DEFAULT false NOT NULL
);


--
-- Name: flashgate_webhook_retries; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_webhook_retries (
    sale_id text NOT NULL COLLATE pg_catalog."C",
    after_id text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: flashgate_webhook_start; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_webhook_start (
    begun boolean NOT NULL
);


--
-- Name: flashgate_webhooks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_webhooks (
    id text NOT NULL COLLATE pg_catalog."C",
    sale_id text NOT NULL COLLATE pg_catalog."C",
    body text NOT NULL,
    queued_at bigint NOT NULL,
    attempt_at bigint NOT NULL,
    attempts bigint NOT NULL,
    last_error text NOT NULL
);


--
-- Data for Name: flashgate_addresses; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_addresses (order_id, version, shipping) VALUES ('01MB7GY6CPQFGZGMNPMDBHYJHE', 4, '{"name":"张伟","phone":"+86 138","address":"1 Road\nO''Hare"}');


--
-- Data for Name: flashgate_alternatives; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: flashgate_arrivals; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: flashgate_block_list; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_block_list (last_number, size) VALUES (0, 0);


--
-- Data for Name: flashgate_blocks; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: flashgate_deleted_sales; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: flashgate_draw_pages; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: flashgate_erasures; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: flashgate_events; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, changes, tag, withheld) VALUES ('shoes', 1, 1, 1798770202953, false, false, '[{"type":"sale.changed","sale":{"id":"shoes","title":"跑鞋","price":9900,"currency":"CNY","variants":[{"id":"41","stock":3,"metadata":{"sku":"R-41"}},{"id":"42","stock":3,"price":10900}],"per_user_limit":2,"starts_at":"2027-01-01T02:22:22.919Z","ends_at":"2199-01-01T00:00:00.000Z","waitlist":true,"pay_within_ms":300000,"payment_provider":"shop","pay_url":"https://shop.example/pay/{order_id}","version":1,"created_at":"2027-01-01T02:23:22.950Z"}}]', 'sz2btmepms5d', false);
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, changes, tag, withheld) VALUES ('shoes', 2, 2, 1798770203039, false, false, '[{"type":"order.confirmed","order":{"id":"01MB7GY6CPQFGZGMNPMDBHYJHE","sale_id":"shoes","user_id":"paid","key":"k","variant_id":"41","quantity":2,"amount":19800,"currency":"CNY","status":"confirmed","version":2,"created_at":"2027-01-01T02:23:23.033Z","pay_by":"2027-01-01T02:28:23.039Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":2,"unit_price":9900}]}}]', 'iwxogg277n6c', false);
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, changes, tag, withheld) VALUES ('shoes', 3, 3, 1798770203070, false, false, '[{"type":"order.paid","order":{"id":"01MB7GY6CPQFGZGMNPMDBHYJHE","sale_id":"shoes","user_id":"paid","key":"k","variant_id":"41","quantity":2,"amount":19800,"currency":"CNY","status":"paid","version":3,"created_at":"2027-01-01T02:23:23.033Z","pay_by":"2027-01-01T02:28:23.039Z","paid_at":"2027-01-01T02:23:23.070Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":2,"unit_price":9900}],"payments":[{"id":"01MB7GY6E1HY1PKC3QTDFHJ51T","provider":"shop","amount":19800,"status":"paid","reference":"r1"}],"fulfillable":true}}]', 'qc4mqtua5yov', false);
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, changes, tag, withheld) VALUES ('shoes', 4, 4, 1798770203114, false, false, '[{"type":"order.updated","order":{"id":"01MB7GY6CPQFGZGMNPMDBHYJHE","sale_id":"shoes","user_id":"paid","key":"k","variant_id":"41","quantity":2,"amount":19800,"currency":"CNY","status":"paid","version":4,"created_at":"2027-01-01T02:23:23.033Z","pay_by":"2027-01-01T02:28:23.039Z","paid_at":"2027-01-01T02:23:23.070Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":2,"unit_price":9900}],"payments":[{"id":"01MB7GY6E1HY1PKC3QTDFHJ51T","provider":"shop","amount":19800,"status":"paid","reference":"r1"}],"fulfillable":true}}]', 'oczk5jqnu55d', false);
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, changes, tag, withheld) VALUES ('shoes', 5, 5, 1798770203130, false, false, '[{"type":"order.confirmed","order":{"id":"01MB7GY6FJ67N7JXXWHMN8XGTX","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":2,"created_at":"2027-01-01T02:23:23.129Z","pay_by":"2027-01-01T02:28:23.130Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":1,"unit_price":9900}]}}]', 'pmamufg435rs', false);
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, changes, tag, withheld) VALUES ('shoes', 6, 6, 1798770203200, false, false, '[{"type":"order.paid","order":{"id":"01MB7GY6FJ67N7JXXWHMN8XGTX","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"paid","version":3,"created_at":"2027-01-01T02:23:23.129Z","pay_by":"2027-01-01T02:28:23.130Z","paid_at":"2027-01-01T02:23:23.200Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":1,"unit_price":9900}],"payments":[{"id":"01MB7GY6J2M1ZX9AH8NVZ7TV80","provider":"shop","amount":9900,"status":"paid","reference":"r2"}],"fulfillable":true}}]', 'qinj44y3hlyb', false);
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, changes, tag, withheld) VALUES ('shoes', 7, 8, 1798770203213, false, false, '[{"type":"order.refunded","order":{"id":"01MB7GY6FJ67N7JXXWHMN8XGTX","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"refunded","version":4,"created_at":"2027-01-01T02:23:23.129Z","pay_by":"2027-01-01T02:28:23.130Z","paid_at":"2027-01-01T02:23:23.200Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":1,"unit_price":9900,"refunded":1,"restocked":1}],"payments":[{"id":"01MB7GY6J2M1ZX9AH8NVZ7TV80","provider":"shop","amount":9900,"status":"refund_due","reference":"r2"}],"restocked":true}},{"type":"payment.refund_due","order":{"id":"01MB7GY6FJ67N7JXXWHMN8XGTX","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"refunded","version":4,"created_at":"2027-01-01T02:23:23.129Z","pay_by":"2027-01-01T02:28:23.130Z","paid_at":"2027-01-01T02:23:23.200Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":1,"unit_price":9900,"refunded":1,"restocked":1}],"payments":[{"id":"01MB7GY6J2M1ZX9AH8NVZ7TV80","provider":"shop","amount":9900,"status":"refund_due","reference":"r2"}],"restocked":true},"payment_id":"01MB7GY6J2M1ZX9AH8NVZ7TV80"}]', '3ctqsqpsk35q', false);
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, changes, tag, withheld) VALUES ('shoes', 9, 9, 1798770203265, false, false, '[{"type":"order.confirmed","order":{"id":"01MB7GY6KJDQXHCKZ9VHNEEJQK","sale_id":"shoes","user_id":"cancelled","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":2,"created_at":"2027-01-01T02:23:23.253Z","pay_by":"2027-01-01T02:28:23.265Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":1,"unit_price":9900}]}}]', 'bfi3udybrt6i', false);
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, changes, tag, withheld) VALUES ('shoes', 10, 10, 1798770203298, false, false, '[{"type":"order.cancelled","order":{"id":"01MB7GY6KJDQXHCKZ9VHNEEJQK","sale_id":"shoes","user_id":"cancelled","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"cancelled","version":3,"reason":"by_buyer","created_at":"2027-01-01T02:23:23.253Z","pay_by":"2027-01-01T02:28:23.265Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":1,"unit_price":9900}]}}]', '7r2chawboxdp', false);
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, changes, tag, withheld) VALUES ('shoes', 11, 11, 1798770203342, false, false, '[{"type":"sale.changed","sale":{"id":"shoes","title":"跑鞋","price":9900,"currency":"CNY","variants":[{"id":"41","stock":3,"metadata":{"sku":"R-41"}},{"id":"42","stock":3,"price":10900}],"per_user_limit":2,"starts_at":"2027-01-01T02:22:22.919Z","ends_at":"2199-01-01T00:00:00.000Z","waitlist":true,"pay_within_ms":10000,"payment_provider":"shop","pay_url":"https://shop.example/pay/{order_id}","version":2,"created_at":"2027-01-01T02:23:22.950Z"}}]', 'yqim3lcimqqu', false);
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, changes, tag, withheld) VALUES ('shoes', 12, 12, 1798770203384, false, false, '[{"type":"order.confirmed","order":{"id":"01MB7GY6PYNQXHF7MMTJ2YHF0K","sale_id":"shoes","user_id":"unpaid","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":2,"created_at":"2027-01-01T02:23:23.358Z","pay_by":"2027-01-01T02:23:33.384Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":1,"unit_price":9900}]}}]', 'x7pn545rlp3b', false);
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, changes, tag, withheld) VALUES ('shoes', 15, 15, 1798770203573, false, false, '[{"type":"order.waiting","order":{"id":"01MB7GY6WPM7MQMMFSPP7KTHCA","sale_id":"shoes","user_id":"waiting","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"waiting","version":2,"created_at":"2027-01-01T02:23:23.542Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":1,"unit_price":9900}]},"place":"1000000000001"}]', '4fuat5rhvtzf', false);
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, changes, tag, withheld) VALUES ('draw', 1, 1, 1798770203637, false, false, '[{"type":"sale.changed","sale":{"id":"draw","title":"Beijing to Chengdu","price":9900,"currency":"CNY","stock":2,"per_user_limit":1,"starts_at":"2027-01-01T02:22:23.615Z","ends_at":"2199-01-01T00:00:00.000Z","draw_at":"2027-01-01T02:23:33.615Z","pay_within_ms":300000,"payment_provider":"shop","version":1,"created_at":"2027-01-01T02:23:23.636Z","draw_seed_hash":"a9b16582dc27d5ba769960f7e9d2e00a7c316c01152675744049374d933864a6"}}]', 'mfgzl3jhy2kh', false);
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, changes, tag, withheld) VALUES ('shoes', 13, 13, 1798770203395, false, false, '[{"type":"order.updated","order":{"id":"01MB7GY6PYNQXHF7MMTJ2YHF0K","sale_id":"shoes","user_id":"unpaid","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":3,"created_at":"2027-01-01T02:23:23.358Z","pay_by":"2027-01-01T02:23:33.384Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":1,"unit_price":9900}],"payments":[{"id":"01MB7GY6R57ZNWK059CA3J5ZAT","provider":"shop","amount":9900,"status":"open","url":"https://shop.example/pay/01MB7GY6PYNQXHF7MMTJ2YHF0K"}]},"payment_id":"01MB7GY6R57ZNWK059CA3J5ZAT"}]', 'zu36x7ceo7og', false);
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, changes, tag, withheld) VALUES ('shoes', 14, 14, 1798770203486, false, false, '[{"type":"sale.changed","sale":{"id":"shoes","title":"跑鞋","price":9900,"currency":"CNY","variants":[{"id":"41","stock":3,"metadata":{"sku":"R-41"}},{"id":"42","stock":3,"price":10900}],"per_user_limit":2,"starts_at":"2027-01-01T02:22:22.919Z","ends_at":"2199-01-01T00:00:00.000Z","waitlist":true,"pay_within_ms":0,"payment_provider":"shop","pay_url":"https://shop.example/pay/{order_id}","version":3,"created_at":"2027-01-01T02:23:22.950Z"}}]', '7yspvqpscnnf', false);
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, changes, tag, withheld) VALUES ('draw', 2, 2, 1798770203673, false, false, '[{"type":"order.waiting","order":{"id":"01MB7GY70KQ95M1HXRE5DHGH8Z","sale_id":"draw","user_id":"entrant-1","key":"k","quantity":1,"amount":9900,"currency":"CNY","status":"waiting","version":2,"created_at":"2027-01-01T02:23:23.669Z","sale_title":"Beijing to Chengdu","items":[{"quantity":1,"unit_price":9900}]},"place":"0~01MB7GY70KQ95M1HXRE5DHGH8Z"}]', 'iwfdlnpptns3', false);
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, changes, tag, withheld) VALUES ('draw', 3, 3, 1798770203721, false, false, '[{"type":"order.waiting","order":{"id":"01MB7GY71748XK2DNZV881GXJ4","sale_id":"draw","user_id":"entrant-2","key":"k","quantity":1,"amount":9900,"currency":"CNY","status":"waiting","version":2,"created_at":"2027-01-01T02:23:23.690Z","sale_title":"Beijing to Chengdu","items":[{"quantity":1,"unit_price":9900}]},"place":"0~01MB7GY71748XK2DNZV881GXJ4"}]', 'yca4hl7cqede', false);


--
-- Data for Name: flashgate_installation; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_installation (id, format, converting, polled_at) VALUES ('ohkxcthe', 3, false, 1798770202952);


--
-- Data for Name: flashgate_journal; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_journal (id, at, kind, sale_id, order_id, payment_id, provider, amount, currency, reference) VALUES ('1798770203070-01MB7GY6DYGQKMD6CMHF32JPJ7', 1798770203070, 'charge', 'shoes', '01MB7GY6CPQFGZGMNPMDBHYJHE', '01MB7GY6E1HY1PKC3QTDFHJ51T', 'shop', 19800, 'CNY', 'r1');
INSERT INTO public.flashgate_journal (id, at, kind, sale_id, order_id, payment_id, provider, amount, currency, reference) VALUES ('1798770203200-01MB7GY6J0PENWR219FFEV7V3R', 1798770203200, 'charge', 'shoes', '01MB7GY6FJ67N7JXXWHMN8XGTX', '01MB7GY6J2M1ZX9AH8NVZ7TV80', 'shop', 9900, 'CNY', 'r2');


--
-- Data for Name: flashgate_log; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_log (id, at, operator, action, target, edits, sale_id) VALUES ('01MB7GY6A98ED4V96ZSZXDDST7', 1798770202953, 'admin', 'sale.create', 'shoes', '', '');
INSERT INTO public.flashgate_log (id, at, operator, action, target, edits, sale_id) VALUES ('01MB7GY6DYGQKMD6CMHFW16KCR', 1798770203070, 'admin', 'order.paid', '01MB7GY6CPQFGZGMNPMDBHYJHE', '[{"field":"status","from":"confirmed","to":"paid"},{"field":"amount","to":19800},{"field":"currency","to":"CNY"},{"field":"reference","to":"r1"}]', 'shoes');
INSERT INTO public.flashgate_log (id, at, operator, action, target, edits, sale_id) VALUES ('01MB7GY6J0PENWR219FGRPV245', 1798770203200, 'admin', 'order.paid', '01MB7GY6FJ67N7JXXWHMN8XGTX', '[{"field":"status","from":"confirmed","to":"paid"},{"field":"amount","to":9900},{"field":"currency","to":"CNY"},{"field":"reference","to":"r2"}]', 'shoes');
INSERT INTO public.flashgate_log (id, at, operator, action, target, edits, sale_id) VALUES ('01MB7GY6JD19HSXY9S0HHA34TZ', 1798770203213, 'admin', 'order.refund', '01MB7GY6FJ67N7JXXWHMN8XGTX', '[{"field":"status","from":"paid","to":"refunded"},{"field":"restock","to":true}]', 'shoes');
INSERT INTO public.flashgate_log (id, at, operator, action, target, edits, sale_id) VALUES ('01MB7GY6PEN1D04VBPVJRXTD2K', 1798770203342, 'admin', 'sale.edit', 'shoes', '[{"field":"pay_within_ms","from":300000,"to":10000},{"field":"version","from":1,"to":2}]', '');
INSERT INTO public.flashgate_log (id, at, operator, action, target, edits, sale_id) VALUES ('01MB7GY6TYEYC7BRX72WWMM42N', 1798770203486, 'admin', 'sale.edit', 'shoes', '[{"field":"pay_within_ms","from":10000,"to":0},{"field":"version","from":2,"to":3}]', '');
INSERT INTO public.flashgate_log (id, at, operator, action, target, edits, sale_id) VALUES ('01MB7GY6ZNKWX3SMP00FYR9X63', 1798770203637, 'admin', 'sale.create', 'draw', '', '');


--
-- Data for Name: flashgate_operators; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: flashgate_orders; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_orders (id, sale_id, user_id, key, variant_id, quantity, amount, currency, status, version, reason, created_at, pay_by, expires_at, paid_at, restocked, place, events, uncounted, not_drawn, person, alternatives, first_choice, sale_title, items, fees, refunds, refunded_amount, refunded_units, restocked_units, queue, due_to_ship, fulfilled_at, fulfil_reference, disputed, sale_version, thaws) VALUES ('01MB7GY6CPQFGZGMNPMDBHYJHE', 'shoes', 'paid', 'k', '41', 2, 19800, 'CNY', 'paid', 4, '', 1798770203033, 1798770503039, 0, 1798770203070, false, '', '2 3 4', false, false, '', 'null', '', '跑鞋', '[{"variant_id":"41","quantity":2,"unit_price":9900}]', 'null', 'null', 0, 0, 0, '', true, 0, '', false, 1, 0);
INSERT INTO public.flashgate_orders (id, sale_id, user_id, key, variant_id, quantity, amount, currency, status, version, reason, created_at, pay_by, expires_at, paid_at, restocked, place, events, uncounted, not_drawn, person, alternatives, first_choice, sale_title, items, fees, refunds, refunded_amount, refunded_units, restocked_units, queue, due_to_ship, fulfilled_at, fulfil_reference, disputed, sale_version, thaws) VALUES ('01MB7GY6FJ67N7JXXWHMN8XGTX', 'shoes', 'refunded', 'k', '41', 1, 9900, 'CNY', 'refunded', 4, '', 1798770203129, 1798770503130, 0, 1798770203200, true, '', '5 6 7 8', false, false, '', 'null', '', '跑鞋', '[{"variant_id":"41","quantity":1,"unit_price":9900}]', 'null', 'null', 0, 0, 0, '', false, 0, '', false, 1, 0);
INSERT INTO public.flashgate_orders (id, sale_id, user_id, key, variant_id, quantity, amount, currency, status, version, reason, created_at, pay_by, expires_at, paid_at, restocked, place, events, uncounted, not_drawn, person, alternatives, first_choice, sale_title, items, fees, refunds, refunded_amount, refunded_units, restocked_units, queue, due_to_ship, fulfilled_at, fulfil_reference, disputed, sale_version, thaws) VALUES ('01MB7GY6KJDQXHCKZ9VHNEEJQK', 'shoes', 'cancelled', 'k', '41', 1, 9900, 'CNY', 'cancelled', 3, 'by_buyer', 1798770203253, 1798770503265, 0, 0, false, '', '9 10', false, false, '', 'null', '', '跑鞋', '[{"variant_id":"41","quantity":1,"unit_price":9900}]', 'null', 'null', 0, 0, 0, '', false, 0, '', false, 1, 0);
INSERT INTO public.flashgate_orders (id, sale_id, user_id, key, variant_id, quantity, amount, currency, status, version, reason, created_at, pay_by, expires_at, paid_at, restocked, place, events, uncounted, not_drawn, person, alternatives, first_choice, sale_title, items, fees, refunds, refunded_amount, refunded_units, restocked_units, queue, due_to_ship, fulfilled_at, fulfil_reference, disputed, sale_version, thaws) VALUES ('01MB7GY6PYNQXHF7MMTJ2YHF0K', 'shoes', 'unpaid', 'k', '41', 1, 9900, 'CNY', 'confirmed', 3, '', 1798770203358, 1798770213384, 1798770213384, 0, false, '', '12 13', false, false, '', 'null', '', '跑鞋', '[{"variant_id":"41","quantity":1,"unit_price":9900}]', 'null', 'null', 0, 0, 0, '', false, 0, '', false, 2, 0);
INSERT INTO public.flashgate_orders (id, sale_id, user_id, key, variant_id, quantity, amount, currency, status, version, reason, created_at, pay_by, expires_at, paid_at, restocked, place, events, uncounted, not_drawn, person, alternatives, first_choice, sale_title, items, fees, refunds, refunded_amount, refunded_units, restocked_units, queue, due_to_ship, fulfilled_at, fulfil_reference, disputed, sale_version, thaws) VALUES ('01MB7GY6WPM7MQMMFSPP7KTHCA', 'shoes', 'waiting', 'k', '41', 1, 9900, 'CNY', 'waiting', 2, '', 1798770203542, 0, 0, 0, false, '1000000000001', '15', false, false, '', 'null', '', '跑鞋', '[{"variant_id":"41","quantity":1,"unit_price":9900}]', 'null', 'null', 0, 0, 0, '0000001 41:1', false, 0, '', false, 3, 0);
INSERT INTO public.flashgate_orders (id, sale_id, user_id, key, variant_id, quantity, amount, currency, status, version, reason, created_at, pay_by, expires_at, paid_at, restocked, place, events, uncounted, not_drawn, person, alternatives, first_choice, sale_title, items, fees, refunds, refunded_amount, refunded_units, restocked_units, queue, due_to_ship, fulfilled_at, fulfil_reference, disputed, sale_version, thaws) VALUES ('01MB7GY70KQ95M1HXRE5DHGH8Z', 'draw', 'entrant-1', 'k', '', 1, 9900, 'CNY', 'waiting', 2, '', 1798770203669, 0, 0, 0, false, '0~01MB7GY70KQ95M1HXRE5DHGH8Z', '2', false, false, '', 'null', '', 'Beijing to Chengdu', '[{"quantity":1,"unit_price":9900}]', 'null', 'null', 0, 0, 0, '0000001 :1', false, 0, '', false, 1, 0);
INSERT INTO public.flashgate_orders (id, sale_id, user_id, key, variant_id, quantity, amount, currency, status, version, reason, created_at, pay_by, expires_at, paid_at, restocked, place, events, uncounted, not_drawn, person, alternatives, first_choice, sale_title, items, fees, refunds, refunded_amount, refunded_units, restocked_units, queue, due_to_ship, fulfilled_at, fulfil_reference, disputed, sale_version, thaws) VALUES ('01MB7GY71748XK2DNZV881GXJ4', 'draw', 'entrant-2', 'k', '', 1, 9900, 'CNY', 'waiting', 2, '', 1798770203690, 0, 0, 0, false, '0~01MB7GY71748XK2DNZV881GXJ4', '3', false, false, '', 'null', '', 'Beijing to Chengdu', '[{"quantity":1,"unit_price":9900}]', 'null', 'null', 0, 0, 0, '0000001 :1', false, 0, '', false, 1, 0);


--
-- Data for Name: flashgate_payments; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_payments (id, order_id, sale_id, provider, amount, currency, status, reference, url, handle, title, created_at, pay_by, call_at, attempts, last_error, method, asked_at, waited_ms, called, close_at, refused_at, changed_at, dispute, refund_reference, sent_by_hand, lines, returns, parts_due, rank) VALUES ('01MB7GY6E1HY1PKC3QTDFHJ51T', '01MB7GY6CPQFGZGMNPMDBHYJHE', 'shoes', 'shop', 19800, 'CNY', 'paid', 'r1', '', '', '跑鞋', 1798770203070, 1798770503039, 0, 0, '', '', 0, 0, false, 0, 0, 1798770203070, '', '', false, 'null', '{}', 0, 3);
INSERT INTO public.flashgate_payments (id, order_id, sale_id, provider, amount, currency, status, reference, url, handle, title, created_at, pay_by, call_at, attempts, last_error, method, asked_at, waited_ms, called, close_at, refused_at, changed_at, dispute, refund_reference, sent_by_hand, lines, returns, parts_due, rank) VALUES ('01MB7GY6J2M1ZX9AH8NVZ7TV80', '01MB7GY6FJ67N7JXXWHMN8XGTX', 'shoes', 'shop', 9900, 'CNY', 'refund_due', 'r2', '', '', '跑鞋', 1798770203200, 1798770503130, 0, 0, '', '', 0, 0, false, 0, 0, 1798770203213, '', '', false, 'null', '{}', 0, 2);
INSERT INTO public.flashgate_payments (id, order_id, sale_id, provider, amount, currency, status, reference, url, handle, title, created_at, pay_by, call_at, attempts, last_error, method, asked_at, waited_ms, called, close_at, refused_at, changed_at, dispute, refund_reference, sent_by_hand, lines, returns, parts_due, rank) VALUES ('01MB7GY6R57ZNWK059CA3J5ZAT', '01MB7GY6PYNQXHF7MMTJ2YHF0K', 'shoes', 'shop', 9900, 'CNY', 'open', '', 'https://shop.example/pay/01MB7GY6PYNQXHF7MMTJ2YHF0K', '', '跑鞋', 1798770203395, 1798770213384, 0, 0, '', '', 0, 0, false, 0, 0, 1798770203395, '', '', false, 'null', '{}', 0, 3);


--
-- Data for Name: flashgate_providers; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: flashgate_report_points; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: flashgate_report_variants; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: flashgate_reports; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: flashgate_sale_erasures; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: flashgate_sale_versions; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_sale_versions (sale_id, version, created_at, definition, goods_version, metadata_fields) VALUES ('shoes', 1, 1798770202953, '{"id":"shoes","title":"跑鞋","price":9900,"currency":"CNY","variants":[{"id":"41","stock":3,"metadata":{"sku":"R-41"}},{"id":"42","stock":3,"price":10900}],"per_user_limit":2,"starts_at":"2027-01-01T02:22:22.919Z","ends_at":"2199-01-01T00:00:00.000Z","waitlist":true,"pay_within_ms":300000,"payment_provider":"shop","pay_url":"https://shop.example/pay/{order_id}","version":1,"created_at":"2027-01-01T02:23:22.950Z"}', 1, '["sku"]');
INSERT INTO public.flashgate_sale_versions (sale_id, version, created_at, definition, goods_version, metadata_fields) VALUES ('shoes', 2, 1798770203342, '{"id":"shoes","title":"跑鞋","price":9900,"currency":"CNY","variants":[{"id":"41","stock":3,"metadata":{"sku":"R-41"}},{"id":"42","stock":3,"price":10900}],"per_user_limit":2,"starts_at":"2027-01-01T02:22:22.919Z","ends_at":"2199-01-01T00:00:00.000Z","waitlist":true,"pay_within_ms":10000,"payment_provider":"shop","pay_url":"https://shop.example/pay/{order_id}","version":2,"created_at":"2027-01-01T02:23:22.950Z"}', 1, '["sku"]');
INSERT INTO public.flashgate_sale_versions (sale_id, version, created_at, definition, goods_version, metadata_fields) VALUES ('shoes', 3, 1798770203486, '{"id":"shoes","title":"跑鞋","price":9900,"currency":"CNY","variants":[{"id":"41","stock":3,"metadata":{"sku":"R-41"}},{"id":"42","stock":3,"price":10900}],"per_user_limit":2,"starts_at":"2027-01-01T02:22:22.919Z","ends_at":"2199-01-01T00:00:00.000Z","waitlist":true,"pay_within_ms":0,"payment_provider":"shop","pay_url":"https://shop.example/pay/{order_id}","version":3,"created_at":"2027-01-01T02:23:22.950Z"}', 1, '["sku"]');
INSERT INTO public.flashgate_sale_versions (sale_id, version, created_at, definition, goods_version, metadata_fields) VALUES ('draw', 1, 1798770203637, '{"id":"draw","title":"Beijing to Chengdu","price":9900,"currency":"CNY","stock":2,"per_user_limit":1,"starts_at":"2027-01-01T02:22:23.615Z","ends_at":"2199-01-01T00:00:00.000Z","draw_at":"2027-01-01T02:23:33.615Z","pay_within_ms":300000,"payment_provider":"shop","version":1,"created_at":"2027-01-01T02:23:23.636Z","draw_seed_hash":"a9b16582dc27d5ba769960f7e9d2e00a7c316c01152675744049374d933864a6"}', 1, '[]');


--
-- Data for Name: flashgate_sales; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_sales (id, created_at, definition, draw_seed, draw_stock, waiters, last_event, epoch, resume_at, cursor_id, cursor_nonce, closed_at, retired, due_at, marks, person_key, incarnation, stamp, buyers_stamp, counts_stamp) VALUES ('draw', 1798770203636, '{"id":"draw","title":"Beijing to Chengdu","price":9900,"currency":"CNY","stock":2,"per_user_limit":1,"starts_at":"2027-01-01T02:22:23.615Z","ends_at":"2199-01-01T00:00:00.000Z","draw_at":"2027-01-01T02:23:33.615Z","pay_within_ms":300000,"payment_provider":"shop","version":1,"created_at":"2027-01-01T02:23:23.636Z","draw_seed_hash":"a9b16582dc27d5ba769960f7e9d2e00a7c316c01152675744049374d933864a6"}', 'fda5b1f824ce1470cd590a38ce82ba5dc9b33f2ccf3f0d0dd1287d88664abdb8', '', 2, 3, 1, 1, '1798770203691-0', 'VPBOE6BTZRXRLJ4B', 0, false, 0, '{}', '', 8859313583041180491, 4401180574206553475, 4401180574206553475, 4401180574206553475);
INSERT INTO public.flashgate_sales (id, created_at, definition, draw_seed, draw_stock, waiters, last_event, epoch, resume_at, cursor_id, cursor_nonce, closed_at, retired, due_at, marks, person_key, incarnation, stamp, buyers_stamp, counts_stamp) VALUES ('shoes', 1798770202950, '{"id":"shoes","title":"跑鞋","price":9900,"currency":"CNY","variants":[{"id":"41","stock":3,"metadata":{"sku":"R-41"}},{"id":"42","stock":3,"price":10900}],"per_user_limit":2,"starts_at":"2027-01-01T02:22:22.919Z","ends_at":"2199-01-01T00:00:00.000Z","waitlist":true,"pay_within_ms":0,"payment_provider":"shop","pay_url":"https://shop.example/pay/{order_id}","version":3,"created_at":"2027-01-01T02:23:22.950Z"}', '450a5a38795d6d83646b60b8b0d936963afdde2bd6ce43dd28ebea8935420a58', '', 1, 15, 1, 1, '1798770203542-0', 'NBBKXOW2IKO34KKJ', 0, false, 0, '{"has_opened":true,"by_hand":{"pay_within_ms":"2027-01-01T02:23:23.486Z"}}', '', 5042394025751633863, 5991272873905454728, 5991272873905454728, 5991272873905454728);


--
-- Data for Name: flashgate_shipments; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: flashgate_stock; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_stock (sale_id, variant_id, stock, held) VALUES ('shoes', '41', 3, 3);
INSERT INTO public.flashgate_stock (sale_id, variant_id, stock, held) VALUES ('shoes', '42', 3, 0);
INSERT INTO public.flashgate_stock (sale_id, variant_id, stock, held) VALUES ('draw', '', 2, 0);


--
-- Data for Name: flashgate_unblocks; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: flashgate_unknown_payments; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: flashgate_webhook_retries; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: flashgate_webhook_start; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_webhook_start (begun) VALUES (true);


--
-- Data for Name: flashgate_webhooks; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, attempt_at, attempts, last_error) VALUES ('evt_shoes_2-iwxogg277n6c', 'shoes', '{"id":"evt_shoes_2-iwxogg277n6c","type":"order.confirmed","timestamp":"2027-01-01T02:23:23.039Z","data":{"order":{"id":"01MB7GY6CPQFGZGMNPMDBHYJHE","sale_id":"shoes","user_id":"paid","key":"k","variant_id":"41","quantity":2,"amount":19800,"currency":"CNY","status":"confirmed","version":2,"created_at":"2027-01-01T02:23:23.033Z","pay_by":"2027-01-01T02:28:23.039Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":2,"unit_price":9900}]},"metadata":{"sku":"R-41"}}}', 1798770203065, 1798770203977, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, attempt_at, attempts, last_error) VALUES ('evt_shoes_3-qc4mqtua5yov', 'shoes', '{"id":"evt_shoes_3-qc4mqtua5yov","type":"order.paid","timestamp":"2027-01-01T02:23:23.070Z","data":{"order":{"id":"01MB7GY6CPQFGZGMNPMDBHYJHE","sale_id":"shoes","user_id":"paid","key":"k","variant_id":"41","quantity":2,"amount":19800,"currency":"CNY","status":"paid","version":3,"created_at":"2027-01-01T02:23:23.033Z","pay_by":"2027-01-01T02:28:23.039Z","paid_at":"2027-01-01T02:23:23.070Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":2,"unit_price":9900}],"payments":[{"id":"01MB7GY6E1HY1PKC3QTDFHJ51T","provider":"shop","amount":19800,"status":"paid","reference":"r1"}],"fulfillable":true},"metadata":{"sku":"R-41"}}}', 1798770203101, 1798770203891, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, attempt_at, attempts, last_error) VALUES ('evt_shoes_4-oczk5jqnu55d', 'shoes', '{"id":"evt_shoes_4-oczk5jqnu55d","type":"order.updated","timestamp":"2027-01-01T02:23:23.114Z","data":{"order":{"id":"01MB7GY6CPQFGZGMNPMDBHYJHE","sale_id":"shoes","user_id":"paid","key":"k","variant_id":"41","quantity":2,"amount":19800,"currency":"CNY","status":"paid","version":4,"created_at":"2027-01-01T02:23:23.033Z","pay_by":"2027-01-01T02:28:23.039Z","paid_at":"2027-01-01T02:23:23.070Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":2,"unit_price":9900}],"shipping":{"name":"张伟","phone":"+86 138","address":"1 Road\nO''Hare"},"payments":[{"id":"01MB7GY6E1HY1PKC3QTDFHJ51T","provider":"shop","amount":19800,"status":"paid","reference":"r1"}],"fulfillable":true},"metadata":{"sku":"R-41"}}}', 1798770203147, 1798770204089, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, attempt_at, attempts, last_error) VALUES ('evt_shoes_5-pmamufg435rs', 'shoes', '{"id":"evt_shoes_5-pmamufg435rs","type":"order.confirmed","timestamp":"2027-01-01T02:23:23.130Z","data":{"order":{"id":"01MB7GY6FJ67N7JXXWHMN8XGTX","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":2,"created_at":"2027-01-01T02:23:23.129Z","pay_by":"2027-01-01T02:28:23.130Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":1,"unit_price":9900}]},"metadata":{"sku":"R-41"}}}', 1798770203147, 1798770203953, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, attempt_at, attempts, last_error) VALUES ('evt_shoes_6-qinj44y3hlyb', 'shoes', '{"id":"evt_shoes_6-qinj44y3hlyb","type":"order.paid","timestamp":"2027-01-01T02:23:23.200Z","data":{"order":{"id":"01MB7GY6FJ67N7JXXWHMN8XGTX","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"paid","version":3,"created_at":"2027-01-01T02:23:23.129Z","pay_by":"2027-01-01T02:28:23.130Z","paid_at":"2027-01-01T02:23:23.200Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":1,"unit_price":9900}],"payments":[{"id":"01MB7GY6J2M1ZX9AH8NVZ7TV80","provider":"shop","amount":9900,"status":"paid","reference":"r2"}],"fulfillable":true},"metadata":{"sku":"R-41"}}}', 1798770203222, 1798770204092, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, attempt_at, attempts, last_error) VALUES ('evt_shoes_7-3ctqsqpsk35q', 'shoes', '{"id":"evt_shoes_7-3ctqsqpsk35q","type":"order.refunded","timestamp":"2027-01-01T02:23:23.213Z","data":{"order":{"id":"01MB7GY6FJ67N7JXXWHMN8XGTX","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"refunded","version":4,"created_at":"2027-01-01T02:23:23.129Z","pay_by":"2027-01-01T02:28:23.130Z","paid_at":"2027-01-01T02:23:23.200Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":1,"unit_price":9900,"refunded":1,"restocked":1}],"payments":[{"id":"01MB7GY6J2M1ZX9AH8NVZ7TV80","provider":"shop","amount":9900,"status":"refund_due","reference":"r2"}],"restocked":true},"metadata":{"sku":"R-41"}}}', 1798770203251, 1798770204178, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, attempt_at, attempts, last_error) VALUES ('evt_shoes_9-bfi3udybrt6i', 'shoes', '{"id":"evt_shoes_9-bfi3udybrt6i","type":"order.confirmed","timestamp":"2027-01-01T02:23:23.265Z","data":{"order":{"id":"01MB7GY6KJDQXHCKZ9VHNEEJQK","sale_id":"shoes","user_id":"cancelled","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":2,"created_at":"2027-01-01T02:23:23.253Z","pay_by":"2027-01-01T02:28:23.265Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":1,"unit_price":9900}]},"metadata":{"sku":"R-41"}}}', 1798770203301, 1798770204248, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, attempt_at, attempts, last_error) VALUES ('evt_shoes_10-7r2chawboxdp', 'shoes', '{"id":"evt_shoes_10-7r2chawboxdp","type":"order.cancelled","timestamp":"2027-01-01T02:23:23.298Z","data":{"order":{"id":"01MB7GY6KJDQXHCKZ9VHNEEJQK","sale_id":"shoes","user_id":"cancelled","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"cancelled","version":3,"reason":"by_buyer","created_at":"2027-01-01T02:23:23.253Z","pay_by":"2027-01-01T02:28:23.265Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":1,"unit_price":9900}]},"metadata":{"sku":"R-41"}}}', 1798770203323, 1798770204185, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, attempt_at, attempts, last_error) VALUES ('evt_shoes_12-x7pn545rlp3b', 'shoes', '{"id":"evt_shoes_12-x7pn545rlp3b","type":"order.confirmed","timestamp":"2027-01-01T02:23:23.384Z","data":{"order":{"id":"01MB7GY6PYNQXHF7MMTJ2YHF0K","sale_id":"shoes","user_id":"unpaid","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":2,"created_at":"2027-01-01T02:23:23.358Z","pay_by":"2027-01-01T02:23:33.384Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":1,"unit_price":9900}]},"metadata":{"sku":"R-41"}}}', 1798770203397, 1798770204277, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, attempt_at, attempts, last_error) VALUES ('evt_shoes_13-zu36x7ceo7og', 'shoes', '{"id":"evt_shoes_13-zu36x7ceo7og","type":"order.updated","timestamp":"2027-01-01T02:23:23.395Z","data":{"order":{"id":"01MB7GY6PYNQXHF7MMTJ2YHF0K","sale_id":"shoes","user_id":"unpaid","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":3,"created_at":"2027-01-01T02:23:23.358Z","pay_by":"2027-01-01T02:23:33.384Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":1,"unit_price":9900}],"payments":[{"id":"01MB7GY6R57ZNWK059CA3J5ZAT","provider":"shop","amount":9900,"status":"open","url":"https://shop.example/pay/01MB7GY6PYNQXHF7MMTJ2YHF0K"}]},"payment_id":"01MB7GY6R57ZNWK059CA3J5ZAT","metadata":{"sku":"R-41"}}}', 1798770203495, 1798770204484, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, attempt_at, attempts, last_error) VALUES ('evt_draw_3-yca4hl7cqede', 'draw', '{"id":"evt_draw_3-yca4hl7cqede","type":"order.waiting","timestamp":"2027-01-01T02:23:23.721Z","data":{"order":{"id":"01MB7GY71748XK2DNZV881GXJ4","sale_id":"draw","user_id":"entrant-2","key":"k","quantity":1,"amount":9900,"currency":"CNY","status":"waiting","version":2,"created_at":"2027-01-01T02:23:23.690Z","sale_title":"Beijing to Chengdu","items":[{"quantity":1,"unit_price":9900}]}}}', 1798770203729, 1798770204516, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, attempt_at, attempts, last_error) VALUES ('evt_shoes_8-3ctqsqpsk35q', 'shoes', '{"id":"evt_shoes_8-3ctqsqpsk35q","type":"payment.refund_due","timestamp":"2027-01-01T02:23:23.213Z","data":{"order":{"id":"01MB7GY6FJ67N7JXXWHMN8XGTX","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"refunded","version":4,"created_at":"2027-01-01T02:23:23.129Z","pay_by":"2027-01-01T02:28:23.130Z","paid_at":"2027-01-01T02:23:23.200Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":1,"unit_price":9900,"refunded":1,"restocked":1}],"payments":[{"id":"01MB7GY6J2M1ZX9AH8NVZ7TV80","provider":"shop","amount":9900,"status":"refund_due","reference":"r2"}],"restocked":true},"payment_id":"01MB7GY6J2M1ZX9AH8NVZ7TV80","metadata":{"sku":"R-41"}}}', 1798770203251, 1798770204180, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, attempt_at, attempts, last_error) VALUES ('evt_shoes_15-4fuat5rhvtzf', 'shoes', '{"id":"evt_shoes_15-4fuat5rhvtzf","type":"order.waiting","timestamp":"2027-01-01T02:23:23.573Z","data":{"order":{"id":"01MB7GY6WPM7MQMMFSPP7KTHCA","sale_id":"shoes","user_id":"waiting","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"waiting","version":2,"created_at":"2027-01-01T02:23:23.542Z","sale_title":"跑鞋","items":[{"variant_id":"41","quantity":1,"unit_price":9900}]},"metadata":{"sku":"R-41"}}}', 1798770203615, 1798770204467, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, attempt_at, attempts, last_error) VALUES ('evt_draw_2-iwfdlnpptns3', 'draw', '{"id":"evt_draw_2-iwfdlnpptns3","type":"order.waiting","timestamp":"2027-01-01T02:23:23.673Z","data":{"order":{"id":"01MB7GY70KQ95M1HXRE5DHGH8Z","sale_id":"draw","user_id":"entrant-1","key":"k","quantity":1,"amount":9900,"currency":"CNY","status":"waiting","version":2,"created_at":"2027-01-01T02:23:23.669Z","sale_title":"Beijing to Chengdu","items":[{"quantity":1,"unit_price":9900}]}}}', 1798770203685, 1798770204581, 1, 'the receiver answered 502');


--
-- Name: flashgate_addresses flashgate_addresses_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_addresses
    ADD CONSTRAINT flashgate_addresses_pkey PRIMARY KEY (order_id, version);


--
-- Name: flashgate_alternatives flashgate_alternatives_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_alternatives
    ADD CONSTRAINT flashgate_alternatives_pkey PRIMARY KEY (sale_id, queue, place);


--
-- Name: flashgate_arrivals flashgate_arrivals_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_arrivals
    ADD CONSTRAINT flashgate_arrivals_pkey PRIMARY KEY (arrival);


--
-- Name: flashgate_blocks flashgate_blocks_number_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_blocks
    ADD CONSTRAINT flashgate_blocks_number_key UNIQUE (number);


--
-- Name: flashgate_blocks flashgate_blocks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_blocks
    ADD CONSTRAINT flashgate_blocks_pkey PRIMARY KEY (user_id);


--
-- Name: flashgate_deleted_sales flashgate_deleted_sales_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_deleted_sales
    ADD CONSTRAINT flashgate_deleted_sales_pkey PRIMARY KEY (id);


--
-- Name: flashgate_draw_pages flashgate_draw_pages_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_draw_pages
    ADD CONSTRAINT flashgate_draw_pages_pkey PRIMARY KEY (sale_id, first_rank);


--
-- Name: flashgate_erasures flashgate_erasures_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_erasures
    ADD CONSTRAINT flashgate_erasures_pkey PRIMARY KEY (user_id);


--
-- Name: flashgate_events flashgate_events_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_events
    ADD CONSTRAINT flashgate_events_pkey PRIMARY KEY (sale_id, last_event);


--
-- Name: flashgate_installation flashgate_installation_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_installation
    ADD CONSTRAINT flashgate_installation_pkey PRIMARY KEY (id);


--
-- Name: flashgate_journal flashgate_journal_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_journal
    ADD CONSTRAINT flashgate_journal_pkey PRIMARY KEY (id);


--
-- Name: flashgate_log flashgate_log_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_log
    ADD CONSTRAINT flashgate_log_pkey PRIMARY KEY (id);


--
-- Name: flashgate_orders flashgate_one_order_per_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_orders
    ADD CONSTRAINT flashgate_one_order_per_key UNIQUE (user_id, sale_id, key);


--
-- Name: flashgate_operators flashgate_operators_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_operators
    ADD CONSTRAINT flashgate_operators_pkey PRIMARY KEY (name);


--
-- Name: flashgate_orders flashgate_orders_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_orders
    ADD CONSTRAINT flashgate_orders_pkey PRIMARY KEY (id);


--
-- Name: flashgate_payments flashgate_payments_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_payments
    ADD CONSTRAINT flashgate_payments_pkey PRIMARY KEY (id);


--
-- Name: flashgate_providers flashgate_providers_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_providers
    ADD CONSTRAINT flashgate_providers_pkey PRIMARY KEY (name);


--
-- Name: flashgate_report_points flashgate_report_points_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_report_points
    ADD CONSTRAINT flashgate_report_points_pkey PRIMARY KEY (sale_id, incarnation, at);


--
-- Name: flashgate_report_variants flashgate_report_variants_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_report_variants
    ADD CONSTRAINT flashgate_report_variants_pkey PRIMARY KEY (sale_id, incarnation, variant_id);


--
-- Name: flashgate_reports flashgate_reports_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_reports
    ADD CONSTRAINT flashgate_reports_pkey PRIMARY KEY (sale_id, incarnation);


--
-- Name: flashgate_sale_erasures flashgate_sale_erasures_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_sale_erasures
    ADD CONSTRAINT flashgate_sale_erasures_pkey PRIMARY KEY (sale_id);


--
-- Name: flashgate_sale_versions flashgate_sale_versions_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_sale_versions
    ADD CONSTRAINT flashgate_sale_versions_pkey PRIMARY KEY (sale_id, version);


--
-- Name: flashgate_sales flashgate_sales_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_sales
    ADD CONSTRAINT flashgate_sales_pkey PRIMARY KEY (id);


--
-- Name: flashgate_shipments flashgate_shipments_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_shipments
    ADD CONSTRAINT flashgate_shipments_pkey PRIMARY KEY (sale_id, reference);


--
-- Name: flashgate_stock flashgate_stock_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_stock
    ADD CONSTRAINT flashgate_stock_pkey PRIMARY KEY (sale_id, variant_id);


--
-- Name: flashgate_unblocks flashgate_unblocks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_unblocks
    ADD CONSTRAINT flashgate_unblocks_pkey PRIMARY KEY (number);


--
-- Name: flashgate_unknown_payments flashgate_unknown_payments_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_unknown_payments
    ADD CONSTRAINT flashgate_unknown_payments_pkey PRIMARY KEY (id);


--
-- Name: flashgate_unknown_payments flashgate_unknown_payments_provider_reference_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_unknown_payments
    ADD CONSTRAINT flashgate_unknown_payments_provider_reference_key UNIQUE (provider, reference);


--
-- Name: flashgate_webhook_retries flashgate_webhook_retries_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_webhook_retries
    ADD CONSTRAINT flashgate_webhook_retries_pkey PRIMARY KEY (sale_id);


--
-- Name: flashgate_webhooks flashgate_webhooks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_webhooks
    ADD CONSTRAINT flashgate_webhooks_pkey PRIMARY KEY (id);


--
-- Name: flashgate_alternatives_of_order; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_alternatives_of_order ON public.flashgate_alternatives USING btree (order_id);


--
-- Name: flashgate_blocks_unsettled; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_blocks_unsettled ON public.flashgate_blocks USING btree (created_at) WHERE (NOT settled);


--
-- Name: flashgate_draw_pages_by_key; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_draw_pages_by_key ON public.flashgate_draw_pages USING btree (sale_id, last_key);


--
-- Name: flashgate_events_unsent; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_events_unsent ON public.flashgate_events USING btree (sale_id, last_event) WHERE unsent;


--
-- Name: flashgate_events_withheld; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_events_withheld ON public.flashgate_events USING btree (sale_id, last_event) WHERE withheld;


--
-- Name: flashgate_journal_of_sale; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_journal_of_sale ON public.flashgate_journal USING btree (sale_id, id);


--
-- Name: flashgate_log_of_operator; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_log_of_operator ON public.flashgate_log USING btree (operator, id);


--
-- Name: flashgate_log_of_sale; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_log_of_sale ON public.flashgate_log USING btree (sale_id, id) WHERE (sale_id <> ''::text);


--
-- Name: flashgate_log_of_target; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_log_of_target ON public.flashgate_log USING btree (target, id);


--
-- Name: flashgate_one_open_payment; Type: INDEX; Schema: public; Owner: -
--

CREATE UNIQUE INDEX flashgate_one_open_payment ON public.flashgate_payments USING btree (order_id) WHERE (status = 'open'::text);


--
-- Name: flashgate_orders_expiring; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_orders_expiring ON public.flashgate_orders USING btree (sale_id, expires_at) WHERE (expires_at > 0);


--
-- Name: flashgate_orders_of_person; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_orders_of_person ON public.flashgate_orders USING btree (person) WHERE (person <> ''::text);


--
-- Name: flashgate_orders_of_sale; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_orders_of_sale ON public.flashgate_orders USING btree (sale_id, id);


--
-- Name: flashgate_orders_refunded; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_orders_refunded ON public.flashgate_orders USING btree (sale_id) WHERE ((status = 'refunded'::text) OR (refunded_units > 0));


--
-- Name: flashgate_orders_waiting; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_orders_waiting ON public.flashgate_orders USING btree (sale_id, queue, place) WHERE (status = 'waiting'::text);


--
-- Name: flashgate_payments_by_reference; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_payments_by_reference ON public.flashgate_payments USING btree (TRIM(BOTH FROM reference) COLLATE "C") WHERE (reference <> ''::text);


--
-- Name: flashgate_payments_disputed; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_payments_disputed ON public.flashgate_payments USING btree (id) WHERE (dispute = 'open'::text);


--
-- Name: flashgate_payments_of_order; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_payments_of_order ON public.flashgate_payments USING btree (order_id);


--
-- Name: flashgate_payments_owed; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_payments_owed ON public.flashgate_payments USING btree (id) WHERE ((status = 'refund_due'::text) OR (parts_due > 0));


--
-- Name: flashgate_payments_to_call; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_payments_to_call ON public.flashgate_payments USING btree (provider, call_at) WHERE ((call_at > 0) AND ((status <> ALL (ARRAY['paid'::text, 'refunded'::text])) OR (parts_due > 0)));


--
-- Name: flashgate_payments_to_review; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_payments_to_review ON public.flashgate_payments USING btree (provider, call_at) WHERE ((call_at > 0) AND (status = ANY (ARRAY['paid'::text, 'refunded'::text])) AND (parts_due = 0));


--
-- Name: flashgate_sale_erasures_unfinished; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_sale_erasures_unfinished ON public.flashgate_sale_erasures USING btree (resume_at) WHERE (resume_at > 0);


--
-- Name: flashgate_sales_due; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_sales_due ON public.flashgate_sales USING btree (due_at) WHERE (NOT retired);


--
-- Name: flashgate_webhooks_failing; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_webhooks_failing ON public.flashgate_webhooks USING btree (sale_id, attempt_at) WHERE ((attempt_at > 0) AND (last_error <> ''::text));


--
-- Name: flashgate_webhooks_given_up; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_webhooks_given_up ON public.flashgate_webhooks USING btree (sale_id, id) WHERE (attempt_at = 0);


--
-- Name: flashgate_webhooks_untried; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_webhooks_untried ON public.flashgate_webhooks USING btree (sale_id, attempt_at) WHERE ((attempt_at > 0) AND (last_error = ''::text));


--
-- Name: flashgate_payments flashgate_payments_order_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_payments
    ADD CONSTRAINT flashgate_payments_order_id_fkey FOREIGN KEY (order_id) REFERENCES public.flashgate_orders(id);


--
-- Name: flashgate_stock flashgate_stock_sale_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_stock
    ADD CONSTRAINT flashgate_stock_sale_id_fkey FOREIGN KEY (sale_id) REFERENCES public.flashgate_sales(id);


--
-- PostgreSQL database dump complete
--


