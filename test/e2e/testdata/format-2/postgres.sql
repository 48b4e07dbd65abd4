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
-- Name: flashgate_events; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_events (
    sale_id text NOT NULL COLLATE pg_catalog."C",
    first_event bigint NOT NULL,
    last_event bigint NOT NULL,
    created_at bigint NOT NULL,
    continued boolean NOT NULL,
    unsent boolean NOT NULL,
    metadata text NOT NULL,
    changes text NOT NULL
);


--
-- Name: flashgate_installation; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_installation (
    id text NOT NULL,
    format bigint NOT NULL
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
    changes text NOT NULL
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
    shipping text NOT NULL,
    restocked boolean NOT NULL,
    place text NOT NULL COLLATE pg_catalog."C",
    in_draw boolean NOT NULL,
    won_draw boolean NOT NULL,
    events text NOT NULL,
    uncounted boolean DEFAULT false NOT NULL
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
    check_at bigint NOT NULL,
    attempts bigint NOT NULL,
    last_error text NOT NULL,
    _method text DEFAULT ''::text NOT NULL,
    _asked_at bigint DEFAULT 0 NOT NULL,
    _waited_ms bigint DEFAULT 0 NOT NULL,
    _called boolean DEFAULT true NOT NULL,
    _close_at bigint DEFAULT 0 NOT NULL,
    _refused_at bigint DEFAULT 0 NOT NULL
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
    sale_created_at bigint NOT NULL,
    at bigint NOT NULL,
    span_ms bigint NOT NULL,
    attempts bigint NOT NULL,
    remaining bigint NOT NULL,
    unpaid bigint NOT NULL,
    stamp_micros bigint NOT NULL
);


--
-- Name: flashgate_reports; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_reports (
    sale_id text NOT NULL COLLATE pg_catalog."C",
    sale_created_at bigint NOT NULL,
    attempts text NOT NULL,
    watchers bytea,
    buyers bytea,
    saves text NOT NULL,
    point_count bigint NOT NULL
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
    due_at bigint NOT NULL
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
-- Name: flashgate_webhooks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flashgate_webhooks (
    id text NOT NULL COLLATE pg_catalog."C",
    sale_id text NOT NULL COLLATE pg_catalog."C",
    body text NOT NULL,
    queued_at bigint NOT NULL,
    send_at bigint NOT NULL,
    attempts bigint NOT NULL,
    last_error text NOT NULL
);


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
-- Data for Name: flashgate_events; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 1, 1, 1798558258382, false, false, '{}', '[{"type":"sale.changed","sale":{"id":"shoes","title":"跑鞋","price":9900,"currency":"CNY","variants":[{"id":"41","stock":3,"metadata":{"sku":"R-41"}},{"id":"42","stock":3,"price":10900}],"per_user_limit":2,"starts_at":"2026-12-29T15:29:58.378Z","ends_at":"2199-01-01T00:00:00.000Z","waitlist":true,"pay_within_ms":300000,"payment_provider":"shop","pay_url":"https://shop.example/pay/{order_id}","version":1,"created_at":"2026-12-29T15:30:58.381Z"}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 2, 2, 1798558258405, false, false, '{"41":{"sku":"R-41"}}', '[{"type":"order.confirmed","order":{"id":"01MB16T5720P38F8JG75P64MCR","sale_id":"shoes","user_id":"paid","key":"k","variant_id":"41","quantity":2,"amount":19800,"currency":"CNY","status":"confirmed","version":2,"created_at":"2026-12-29T15:30:58.403Z","pay_by":"2026-12-29T15:35:58.405Z"}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 3, 3, 1798558258418, false, false, '{"41":{"sku":"R-41"}}', '[{"type":"order.paid","order":{"id":"01MB16T5720P38F8JG75P64MCR","sale_id":"shoes","user_id":"paid","key":"k","variant_id":"41","quantity":2,"amount":19800,"currency":"CNY","status":"paid","version":3,"created_at":"2026-12-29T15:30:58.403Z","pay_by":"2026-12-29T15:35:58.405Z","paid_at":"2026-12-29T15:30:58.418Z","payments":[{"id":"01MB16T57K35F124XACDYBDKXJ","provider":"shop","amount":19800,"status":"paid","reference":"r1"}]}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 4, 4, 1798558258425, false, false, '{"41":{"sku":"R-41"}}', '[{"type":"order.updated","order":{"id":"01MB16T5720P38F8JG75P64MCR","sale_id":"shoes","user_id":"paid","key":"k","variant_id":"41","quantity":2,"amount":19800,"currency":"CNY","status":"paid","version":4,"created_at":"2026-12-29T15:30:58.403Z","pay_by":"2026-12-29T15:35:58.405Z","paid_at":"2026-12-29T15:30:58.418Z","shipping":{"name":"张伟","phone":"+86 138","address":"1 Road\nO''Hare"},"payments":[{"id":"01MB16T57K35F124XACDYBDKXJ","provider":"shop","amount":19800,"status":"paid","reference":"r1"}]}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 5, 5, 1798558258435, false, false, '{"41":{"sku":"R-41"}}', '[{"type":"order.confirmed","order":{"id":"01MB16T581EN2RCQ5S42WDHPWD","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":2,"created_at":"2026-12-29T15:30:58.433Z","pay_by":"2026-12-29T15:35:58.435Z"}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 6, 6, 1798558258439, false, false, '{"41":{"sku":"R-41"}}', '[{"type":"order.paid","order":{"id":"01MB16T581EN2RCQ5S42WDHPWD","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"paid","version":3,"created_at":"2026-12-29T15:30:58.433Z","pay_by":"2026-12-29T15:35:58.435Z","paid_at":"2026-12-29T15:30:58.439Z","payments":[{"id":"01MB16T5881YWJCMWE403BS5HY","provider":"shop","amount":9900,"status":"paid","reference":"r2"}]}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 7, 8, 1798558258444, false, false, '{"41":{"sku":"R-41"}}', '[{"type":"order.refunded","order":{"id":"01MB16T581EN2RCQ5S42WDHPWD","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"refunded","version":4,"created_at":"2026-12-29T15:30:58.433Z","pay_by":"2026-12-29T15:35:58.435Z","paid_at":"2026-12-29T15:30:58.439Z","payments":[{"id":"01MB16T5881YWJCMWE403BS5HY","provider":"shop","amount":9900,"status":"refund_due","reference":"r2"}],"restocked":true}},{"type":"payment.refund_due","order":{"id":"01MB16T581EN2RCQ5S42WDHPWD","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"refunded","version":4,"created_at":"2026-12-29T15:30:58.433Z","pay_by":"2026-12-29T15:35:58.435Z","paid_at":"2026-12-29T15:30:58.439Z","payments":[{"id":"01MB16T5881YWJCMWE403BS5HY","provider":"shop","amount":9900,"status":"refund_due","reference":"r2"}],"restocked":true},"payment_id":"01MB16T5881YWJCMWE403BS5HY"}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 9, 9, 1798558258451, false, false, '{"41":{"sku":"R-41"}}', '[{"type":"order.confirmed","order":{"id":"01MB16T58HW5TBNWA8XBBYCMF6","sale_id":"shoes","user_id":"cancelled","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":2,"created_at":"2026-12-29T15:30:58.449Z","pay_by":"2026-12-29T15:35:58.451Z"}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 10, 10, 1798558258455, false, false, '{"41":{"sku":"R-41"}}', '[{"type":"order.cancelled","order":{"id":"01MB16T58HW5TBNWA8XBBYCMF6","sale_id":"shoes","user_id":"cancelled","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"cancelled","version":3,"reason":"by_buyer","created_at":"2026-12-29T15:30:58.449Z","pay_by":"2026-12-29T15:35:58.451Z"}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 11, 11, 1798558258461, false, false, '{}', '[{"type":"sale.changed","sale":{"id":"shoes","title":"跑鞋","price":9900,"currency":"CNY","variants":[{"id":"41","stock":3,"metadata":{"sku":"R-41"}},{"id":"42","stock":3,"price":10900}],"per_user_limit":2,"starts_at":"2026-12-29T15:29:58.378Z","ends_at":"2199-01-01T00:00:00.000Z","waitlist":true,"pay_within_ms":10000,"payment_provider":"shop","pay_url":"https://shop.example/pay/{order_id}","version":2,"created_at":"2026-12-29T15:30:58.381Z"}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 12, 12, 1798558258469, false, false, '{"41":{"sku":"R-41"}}', '[{"type":"order.confirmed","order":{"id":"01MB16T593M86T7K8XX329PNTF","sale_id":"shoes","user_id":"unpaid","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":2,"created_at":"2026-12-29T15:30:58.467Z","pay_by":"2026-12-29T15:31:08.469Z"}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 13, 13, 1798558258472, false, false, '{"41":{"sku":"R-41"}}', '[{"type":"order.updated","order":{"id":"01MB16T593M86T7K8XX329PNTF","sale_id":"shoes","user_id":"unpaid","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":3,"created_at":"2026-12-29T15:30:58.467Z","pay_by":"2026-12-29T15:31:08.469Z","payments":[{"id":"01MB16T599FQSV7T1MGBHA3YM6","provider":"shop","amount":9900,"status":"open","url":"https://shop.example/pay/01MB16T593M86T7K8XX329PNTF"}]},"payment_id":"01MB16T599FQSV7T1MGBHA3YM6"}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 14, 14, 1798558258478, false, false, '{}', '[{"type":"sale.changed","sale":{"id":"shoes","title":"跑鞋","price":9900,"currency":"CNY","variants":[{"id":"41","stock":3,"metadata":{"sku":"R-41"}},{"id":"42","stock":3,"price":10900}],"per_user_limit":2,"starts_at":"2026-12-29T15:29:58.378Z","ends_at":"2199-01-01T00:00:00.000Z","waitlist":true,"pay_within_ms":0,"payment_provider":"shop","pay_url":"https://shop.example/pay/{order_id}","version":3,"created_at":"2026-12-29T15:30:58.381Z"}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 15, 15, 1798558258486, false, false, '{"41":{"sku":"R-41"}}', '[{"type":"order.waiting","order":{"id":"01MB16T59MGVC6VYAYNE0VT3T2","sale_id":"shoes","user_id":"waiting","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"waiting","version":2,"created_at":"2026-12-29T15:30:58.484Z"},"place":"1000000000001"}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('draw', 1, 1, 1798558258491, false, false, '{}', '[{"type":"sale.changed","sale":{"id":"draw","title":"Beijing to Chengdu","price":9900,"currency":"CNY","stock":2,"per_user_limit":1,"starts_at":"2026-12-29T15:29:58.489Z","ends_at":"2199-01-01T00:00:00.000Z","draw_at":"2026-12-29T15:31:08.489Z","pay_within_ms":300000,"payment_provider":"shop","version":1,"created_at":"2026-12-29T15:30:58.491Z","draw_seed_hash":"592ba4309fce94a0322c5427f0116eb0905378c4eb33e88cd9ef2f70b961ab79"}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('draw', 2, 2, 1798558258505, false, false, '{"":null}', '[{"type":"order.waiting","order":{"id":"01MB16T5A5507ABXTZ2E9Y10QJ","sale_id":"draw","user_id":"entrant-1","key":"k","quantity":1,"amount":9900,"currency":"CNY","status":"waiting","version":2,"created_at":"2026-12-29T15:30:58.501Z"},"place":"0fee0380236a71895d948af0e08aab7faf4d0e46fc12fd489872b5a7ba0b75e88"}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('draw', 3, 3, 1798558258512, false, false, '{"":null}', '[{"type":"order.waiting","order":{"id":"01MB16T5AE3J2BY8AKYF1M4G79","sale_id":"draw","user_id":"entrant-2","key":"k","quantity":1,"amount":9900,"currency":"CNY","status":"waiting","version":2,"created_at":"2026-12-29T15:30:58.510Z"},"place":"05f626c242bd3ac92717782ccad51d590e3d6c71032cd5f4d5d3cfbe5ba99f838"}]');


--
-- Data for Name: flashgate_installation; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_installation (id, format) VALUES ('cwksbmm7', 2);


--
-- Data for Name: flashgate_log; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_log (id, at, operator, action, target, changes) VALUES ('01MB16T56ECCVWB0V50GTCFV9K', 1798558258382, 'admin', 'sale.create', 'shoes', '');
INSERT INTO public.flashgate_log (id, at, operator, action, target, changes) VALUES ('01MB16T57JEVMXCBGR94S96H00', 1798558258418, 'admin', 'order.paid', '01MB16T5720P38F8JG75P64MCR', '[{"field":"status","from":"confirmed","to":"paid"}]');
INSERT INTO public.flashgate_log (id, at, operator, action, target, changes) VALUES ('01MB16T587T89T4XC0X1J60JZG', 1798558258439, 'admin', 'order.paid', '01MB16T581EN2RCQ5S42WDHPWD', '[{"field":"status","from":"confirmed","to":"paid"}]');
INSERT INTO public.flashgate_log (id, at, operator, action, target, changes) VALUES ('01MB16T58C9QPNRQA1NFWPRG43', 1798558258444, 'admin', 'order.refund', '01MB16T581EN2RCQ5S42WDHPWD', '[{"field":"status","from":"paid","to":"refunded"}]');
INSERT INTO public.flashgate_log (id, at, operator, action, target, changes) VALUES ('01MB16T58XDXX6R1PCX5B8B10P', 1798558258461, 'admin', 'sale.edit', 'shoes', '[{"field":"pay_within_ms","from":300000,"to":10000},{"field":"version","from":1,"to":2}]');
INSERT INTO public.flashgate_log (id, at, operator, action, target, changes) VALUES ('01MB16T59ES0KBM4C06Z0ANSRR', 1798558258478, 'admin', 'sale.edit', 'shoes', '[{"field":"pay_within_ms","from":10000,"to":0},{"field":"version","from":2,"to":3}]');
INSERT INTO public.flashgate_log (id, at, operator, action, target, changes) VALUES ('01MB16T59VPFV1TE6GZR01RXM0', 1798558258491, 'admin', 'sale.create', 'draw', '');


--
-- Data for Name: flashgate_operators; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: flashgate_orders; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_orders (id, sale_id, user_id, key, variant_id, quantity, amount, currency, status, version, reason, created_at, pay_by, expires_at, paid_at, shipping, restocked, place, in_draw, won_draw, events, uncounted) VALUES ('01MB16T5720P38F8JG75P64MCR', 'shoes', 'paid', 'k', '41', 2, 19800, 'CNY', 'paid', 4, '', 1798558258403, 1798558558405, 0, 1798558258418, '{"name":"张伟","phone":"+86 138","address":"1 Road\nO''Hare"}', false, '', false, false, '2 3 4', false);
INSERT INTO public.flashgate_orders (id, sale_id, user_id, key, variant_id, quantity, amount, currency, status, version, reason, created_at, pay_by, expires_at, paid_at, shipping, restocked, place, in_draw, won_draw, events, uncounted) VALUES ('01MB16T581EN2RCQ5S42WDHPWD', 'shoes', 'refunded', 'k', '41', 1, 9900, 'CNY', 'refunded', 4, '', 1798558258433, 1798558558435, 0, 1798558258439, '', true, '', false, false, '5 6 7 8', false);
INSERT INTO public.flashgate_orders (id, sale_id, user_id, key, variant_id, quantity, amount, currency, status, version, reason, created_at, pay_by, expires_at, paid_at, shipping, restocked, place, in_draw, won_draw, events, uncounted) VALUES ('01MB16T58HW5TBNWA8XBBYCMF6', 'shoes', 'cancelled', 'k', '41', 1, 9900, 'CNY', 'cancelled', 3, 'by_buyer', 1798558258449, 1798558558451, 0, 0, '', false, '', false, false, '9 10', false);
INSERT INTO public.flashgate_orders (id, sale_id, user_id, key, variant_id, quantity, amount, currency, status, version, reason, created_at, pay_by, expires_at, paid_at, shipping, restocked, place, in_draw, won_draw, events, uncounted) VALUES ('01MB16T593M86T7K8XX329PNTF', 'shoes', 'unpaid', 'k', '41', 1, 9900, 'CNY', 'confirmed', 3, '', 1798558258467, 1798558268469, 1798558268469, 0, '', false, '', false, false, '12 13', false);
INSERT INTO public.flashgate_orders (id, sale_id, user_id, key, variant_id, quantity, amount, currency, status, version, reason, created_at, pay_by, expires_at, paid_at, shipping, restocked, place, in_draw, won_draw, events, uncounted) VALUES ('01MB16T59MGVC6VYAYNE0VT3T2', 'shoes', 'waiting', 'k', '41', 1, 9900, 'CNY', 'waiting', 2, '', 1798558258484, 0, 0, 0, '', false, '1000000000001', false, false, '15', false);
INSERT INTO public.flashgate_orders (id, sale_id, user_id, key, variant_id, quantity, amount, currency, status, version, reason, created_at, pay_by, expires_at, paid_at, shipping, restocked, place, in_draw, won_draw, events, uncounted) VALUES ('01MB16T5A5507ABXTZ2E9Y10QJ', 'draw', 'entrant-1', 'k', '', 1, 9900, 'CNY', 'waiting', 2, '', 1798558258501, 0, 0, 0, '', false, '0fee0380236a71895d948af0e08aab7faf4d0e46fc12fd489872b5a7ba0b75e88', true, false, '2', false);
INSERT INTO public.flashgate_orders (id, sale_id, user_id, key, variant_id, quantity, amount, currency, status, version, reason, created_at, pay_by, expires_at, paid_at, shipping, restocked, place, in_draw, won_draw, events, uncounted) VALUES ('01MB16T5AE3J2BY8AKYF1M4G79', 'draw', 'entrant-2', 'k', '', 1, 9900, 'CNY', 'waiting', 2, '', 1798558258510, 0, 0, 0, '', false, '05f626c242bd3ac92717782ccad51d590e3d6c71032cd5f4d5d3cfbe5ba99f838', true, false, '3', false);


--
-- Data for Name: flashgate_payments; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_payments (id, order_id, sale_id, provider, amount, currency, status, reference, url, handle, title, created_at, pay_by, check_at, attempts, last_error, _method, _asked_at, _waited_ms, _called, _close_at, _refused_at) VALUES ('01MB16T57K35F124XACDYBDKXJ', '01MB16T5720P38F8JG75P64MCR', 'shoes', 'shop', 19800, 'CNY', 'paid', 'r1', '', '', '跑鞋', 1798558258418, 1798558558405, 0, 0, '', '', 0, 0, false, 0, 0);
INSERT INTO public.flashgate_payments (id, order_id, sale_id, provider, amount, currency, status, reference, url, handle, title, created_at, pay_by, check_at, attempts, last_error, _method, _asked_at, _waited_ms, _called, _close_at, _refused_at) VALUES ('01MB16T5881YWJCMWE403BS5HY', '01MB16T581EN2RCQ5S42WDHPWD', 'shoes', 'shop', 9900, 'CNY', 'refund_due', 'r2', '', '', '跑鞋', 1798558258439, 1798558558435, 0, 0, '', '', 0, 0, false, 0, 0);
INSERT INTO public.flashgate_payments (id, order_id, sale_id, provider, amount, currency, status, reference, url, handle, title, created_at, pay_by, check_at, attempts, last_error, _method, _asked_at, _waited_ms, _called, _close_at, _refused_at) VALUES ('01MB16T599FQSV7T1MGBHA3YM6', '01MB16T593M86T7K8XX329PNTF', 'shoes', 'shop', 9900, 'CNY', 'open', '', 'https://shop.example/pay/01MB16T593M86T7K8XX329PNTF', '', '跑鞋', 1798558258472, 1798558268469, 0, 0, '', '', 0, 0, false, 0, 0);


--
-- Data for Name: flashgate_providers; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: flashgate_report_points; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: flashgate_reports; Type: TABLE DATA; Schema: public; Owner: -
--



--
-- Data for Name: flashgate_sales; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_sales (id, created_at, definition, draw_seed, draw_stock, waiters, last_event, epoch, resume_at, cursor_id, cursor_nonce, closed_at, retired, due_at) VALUES ('draw', 1798558258491, '{"id":"draw","title":"Beijing to Chengdu","price":9900,"currency":"CNY","stock":2,"per_user_limit":1,"starts_at":"2026-12-29T15:29:58.489Z","ends_at":"2199-01-01T00:00:00.000Z","draw_at":"2026-12-29T15:31:08.489Z","pay_within_ms":300000,"payment_provider":"shop","version":1,"created_at":"2026-12-29T15:30:58.491Z","draw_seed_hash":"592ba4309fce94a0322c5427f0116eb0905378c4eb33e88cd9ef2f70b961ab79"}', '11223af664858f217586653fda75aeaa1a2fd1401b92be243e927a70707058c2', '', 2, 3, 1, 1, '1798558258510-0', 'HC4KFFTXWKQLGHTY', 0, false, 0);
INSERT INTO public.flashgate_sales (id, created_at, definition, draw_seed, draw_stock, waiters, last_event, epoch, resume_at, cursor_id, cursor_nonce, closed_at, retired, due_at) VALUES ('shoes', 1798558258381, '{"id":"shoes","title":"跑鞋","price":9900,"currency":"CNY","variants":[{"id":"41","stock":3,"metadata":{"sku":"R-41"}},{"id":"42","stock":3,"price":10900}],"per_user_limit":2,"starts_at":"2026-12-29T15:29:58.378Z","ends_at":"2199-01-01T00:00:00.000Z","waitlist":true,"pay_within_ms":0,"payment_provider":"shop","pay_url":"https://shop.example/pay/{order_id}","version":3,"created_at":"2026-12-29T15:30:58.381Z"}', 'ca03b10f1b5c9a16e0f353e4b78486925bd8575611cb990578040e08eaf23fe6', '', 1, 15, 1, 1, '1798558258484-0', '5QYJTUIYWDJHBN4G', 0, false, 0);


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
-- Data for Name: flashgate_webhooks; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_2', 'shoes', '{"id":"evt_shoes_2","type":"order.confirmed","timestamp":"2026-12-29T15:30:58.405Z","data":{"order":{"id":"01MB16T5720P38F8JG75P64MCR","sale_id":"shoes","user_id":"paid","key":"k","variant_id":"41","quantity":2,"amount":19800,"currency":"CNY","status":"confirmed","version":2,"created_at":"2026-12-29T15:30:58.403Z","pay_by":"2026-12-29T15:35:58.405Z"},"metadata":{"sku":"R-41"}}}', 1798558258410, 1798558259225, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_3', 'shoes', '{"id":"evt_shoes_3","type":"order.paid","timestamp":"2026-12-29T15:30:58.418Z","data":{"order":{"id":"01MB16T5720P38F8JG75P64MCR","sale_id":"shoes","user_id":"paid","key":"k","variant_id":"41","quantity":2,"amount":19800,"currency":"CNY","status":"paid","version":3,"created_at":"2026-12-29T15:30:58.403Z","pay_by":"2026-12-29T15:35:58.405Z","paid_at":"2026-12-29T15:30:58.418Z","payments":[{"id":"01MB16T57K35F124XACDYBDKXJ","provider":"shop","amount":19800,"status":"paid","reference":"r1"}]},"metadata":{"sku":"R-41"}}}', 1798558258424, 1798558259338, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_4', 'shoes', '{"id":"evt_shoes_4","type":"order.updated","timestamp":"2026-12-29T15:30:58.425Z","data":{"order":{"id":"01MB16T5720P38F8JG75P64MCR","sale_id":"shoes","user_id":"paid","key":"k","variant_id":"41","quantity":2,"amount":19800,"currency":"CNY","status":"paid","version":4,"created_at":"2026-12-29T15:30:58.403Z","pay_by":"2026-12-29T15:35:58.405Z","paid_at":"2026-12-29T15:30:58.418Z","shipping":{"name":"张伟","phone":"+86 138","address":"1 Road\nO''Hare"},"payments":[{"id":"01MB16T57K35F124XACDYBDKXJ","provider":"shop","amount":19800,"status":"paid","reference":"r1"}]},"metadata":{"sku":"R-41"}}}', 1798558258432, 1798558259424, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_5', 'shoes', '{"id":"evt_shoes_5","type":"order.confirmed","timestamp":"2026-12-29T15:30:58.435Z","data":{"order":{"id":"01MB16T581EN2RCQ5S42WDHPWD","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":2,"created_at":"2026-12-29T15:30:58.433Z","pay_by":"2026-12-29T15:35:58.435Z"},"metadata":{"sku":"R-41"}}}', 1798558258439, 1798558259292, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_6', 'shoes', '{"id":"evt_shoes_6","type":"order.paid","timestamp":"2026-12-29T15:30:58.439Z","data":{"order":{"id":"01MB16T581EN2RCQ5S42WDHPWD","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"paid","version":3,"created_at":"2026-12-29T15:30:58.433Z","pay_by":"2026-12-29T15:35:58.435Z","paid_at":"2026-12-29T15:30:58.439Z","payments":[{"id":"01MB16T5881YWJCMWE403BS5HY","provider":"shop","amount":9900,"status":"paid","reference":"r2"}]},"metadata":{"sku":"R-41"}}}', 1798558258442, 1798558259288, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_7', 'shoes', '{"id":"evt_shoes_7","type":"order.refunded","timestamp":"2026-12-29T15:30:58.444Z","data":{"order":{"id":"01MB16T581EN2RCQ5S42WDHPWD","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"refunded","version":4,"created_at":"2026-12-29T15:30:58.433Z","pay_by":"2026-12-29T15:35:58.435Z","paid_at":"2026-12-29T15:30:58.439Z","payments":[{"id":"01MB16T5881YWJCMWE403BS5HY","provider":"shop","amount":9900,"status":"refund_due","reference":"r2"}],"restocked":true},"metadata":{"sku":"R-41"}}}', 1798558258447, 1798558259277, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_8', 'shoes', '{"id":"evt_shoes_8","type":"payment.refund_due","timestamp":"2026-12-29T15:30:58.444Z","data":{"order":{"id":"01MB16T581EN2RCQ5S42WDHPWD","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"refunded","version":4,"created_at":"2026-12-29T15:30:58.433Z","pay_by":"2026-12-29T15:35:58.435Z","paid_at":"2026-12-29T15:30:58.439Z","payments":[{"id":"01MB16T5881YWJCMWE403BS5HY","provider":"shop","amount":9900,"status":"refund_due","reference":"r2"}],"restocked":true},"payment_id":"01MB16T5881YWJCMWE403BS5HY","metadata":{"sku":"R-41"}}}', 1798558258447, 1798558259254, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_9', 'shoes', '{"id":"evt_shoes_9","type":"order.confirmed","timestamp":"2026-12-29T15:30:58.451Z","data":{"order":{"id":"01MB16T58HW5TBNWA8XBBYCMF6","sale_id":"shoes","user_id":"cancelled","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":2,"created_at":"2026-12-29T15:30:58.449Z","pay_by":"2026-12-29T15:35:58.451Z"},"metadata":{"sku":"R-41"}}}', 1798558258455, 1798558259406, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_10', 'shoes', '{"id":"evt_shoes_10","type":"order.cancelled","timestamp":"2026-12-29T15:30:58.455Z","data":{"order":{"id":"01MB16T58HW5TBNWA8XBBYCMF6","sale_id":"shoes","user_id":"cancelled","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"cancelled","version":3,"reason":"by_buyer","created_at":"2026-12-29T15:30:58.449Z","pay_by":"2026-12-29T15:35:58.451Z"},"metadata":{"sku":"R-41"}}}', 1798558258459, 1798558259309, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_13', 'shoes', '{"id":"evt_shoes_13","type":"order.updated","timestamp":"2026-12-29T15:30:58.472Z","data":{"order":{"id":"01MB16T593M86T7K8XX329PNTF","sale_id":"shoes","user_id":"unpaid","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":3,"created_at":"2026-12-29T15:30:58.467Z","pay_by":"2026-12-29T15:31:08.469Z","payments":[{"id":"01MB16T599FQSV7T1MGBHA3YM6","provider":"shop","amount":9900,"status":"open","url":"https://shop.example/pay/01MB16T593M86T7K8XX329PNTF"}]},"payment_id":"01MB16T599FQSV7T1MGBHA3YM6","metadata":{"sku":"R-41"}}}', 1798558258477, 1798558259351, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_12', 'shoes', '{"id":"evt_shoes_12","type":"order.confirmed","timestamp":"2026-12-29T15:30:58.469Z","data":{"order":{"id":"01MB16T593M86T7K8XX329PNTF","sale_id":"shoes","user_id":"unpaid","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":2,"created_at":"2026-12-29T15:30:58.467Z","pay_by":"2026-12-29T15:31:08.469Z"},"metadata":{"sku":"R-41"}}}', 1798558258472, 1798558259364, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_15', 'shoes', '{"id":"evt_shoes_15","type":"order.waiting","timestamp":"2026-12-29T15:30:58.486Z","data":{"order":{"id":"01MB16T59MGVC6VYAYNE0VT3T2","sale_id":"shoes","user_id":"waiting","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"waiting","version":2,"created_at":"2026-12-29T15:30:58.484Z"},"metadata":{"sku":"R-41"}}}', 1798558258491, 1798558259381, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_draw_2', 'draw', '{"id":"evt_draw_2","type":"order.waiting","timestamp":"2026-12-29T15:30:58.505Z","data":{"order":{"id":"01MB16T5A5507ABXTZ2E9Y10QJ","sale_id":"draw","user_id":"entrant-1","key":"k","quantity":1,"amount":9900,"currency":"CNY","status":"waiting","version":2,"created_at":"2026-12-29T15:30:58.501Z"}}}', 1798558258510, 1798558259459, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_draw_3', 'draw', '{"id":"evt_draw_3","type":"order.waiting","timestamp":"2026-12-29T15:30:58.512Z","data":{"order":{"id":"01MB16T5AE3J2BY8AKYF1M4G79","sale_id":"draw","user_id":"entrant-2","key":"k","quantity":1,"amount":9900,"currency":"CNY","status":"waiting","version":2,"created_at":"2026-12-29T15:30:58.510Z"}}}', 1798558258516, 1798558259437, 1, 'the receiver answered 502');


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
    ADD CONSTRAINT flashgate_report_points_pkey PRIMARY KEY (sale_id, sale_created_at, at);


--
-- Name: flashgate_reports flashgate_reports_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_reports
    ADD CONSTRAINT flashgate_reports_pkey PRIMARY KEY (sale_id, sale_created_at);


--
-- Name: flashgate_sales flashgate_sales_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_sales
    ADD CONSTRAINT flashgate_sales_pkey PRIMARY KEY (id);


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
-- Name: flashgate_webhooks flashgate_webhooks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_webhooks
    ADD CONSTRAINT flashgate_webhooks_pkey PRIMARY KEY (id);


--
-- Name: flashgate_blocks_unsettled; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_blocks_unsettled ON public.flashgate_blocks USING btree (created_at) WHERE (NOT settled);


--
-- Name: flashgate_events_unsent; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_events_unsent ON public.flashgate_events USING btree (created_at) WHERE unsent;


--
-- Name: flashgate_log_of_operator; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_log_of_operator ON public.flashgate_log USING btree (operator, id);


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
-- Name: flashgate_orders_in_draw; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_orders_in_draw ON public.flashgate_orders USING btree (sale_id, place) WHERE in_draw;


--
-- Name: flashgate_orders_of_sale; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_orders_of_sale ON public.flashgate_orders USING btree (sale_id, id);


--
-- Name: flashgate_orders_refunded; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_orders_refunded ON public.flashgate_orders USING btree (sale_id) WHERE (status = 'refunded'::text);


--
-- Name: flashgate_orders_waiting; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_orders_waiting ON public.flashgate_orders USING btree (sale_id, variant_id, quantity, place) WHERE (status = 'waiting'::text);


--
-- Name: flashgate_payments_by_reference; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_payments_by_reference ON public.flashgate_payments USING btree (TRIM(BOTH FROM reference) COLLATE "C") WHERE (reference <> ''::text);


--
-- Name: flashgate_payments_of_order; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_payments_of_order ON public.flashgate_payments USING btree (order_id);


--
-- Name: flashgate_payments_owed; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_payments_owed ON public.flashgate_payments USING btree (id) WHERE (status = 'refund_due'::text);


--
-- Name: flashgate_payments_to_check; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_payments_to_check ON public.flashgate_payments USING btree (check_at) WHERE (check_at > 0);


--
-- Name: flashgate_sales_due; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_sales_due ON public.flashgate_sales USING btree (due_at) WHERE (NOT retired);


--
-- Name: flashgate_webhooks_to_send; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_webhooks_to_send ON public.flashgate_webhooks USING btree (send_at);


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


