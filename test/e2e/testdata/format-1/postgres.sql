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
    events text NOT NULL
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
    last_error text NOT NULL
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
-- Data for Name: flashgate_events; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 1, 1, 1798217392234, false, false, '{}', '[{"type":"sale.changed","sale":{"id":"shoes","title":"跑鞋","price":9900,"currency":"CNY","variants":[{"id":"41","stock":3,"metadata":{"sku":"R-41"}},{"id":"42","stock":3,"price":10900}],"per_user_limit":2,"starts_at":"2026-12-25T16:48:52.211Z","ends_at":"2199-01-01T00:00:00.000Z","waitlist":true,"pay_within_ms":300000,"payment_provider":"shop","pay_url":"https://shop.example/pay/{order_id}","version":1,"created_at":"2026-12-25T16:49:52.229Z"}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 2, 2, 1798217392295, false, false, '{"41":{"sku":"R-41"}}', '[{"type":"order.confirmed","order":{"id":"01MAQ1QR4PY9022HRQCWWVEKSH","sale_id":"shoes","user_id":"paid","key":"k","variant_id":"41","quantity":2,"amount":19800,"currency":"CNY","status":"confirmed","version":2,"created_at":"2026-12-25T16:49:52.281Z","pay_by":"2026-12-25T16:54:52.295Z"}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 3, 3, 1798217392321, false, false, '{"41":{"sku":"R-41"}}', '[{"type":"order.paid","order":{"id":"01MAQ1QR4PY9022HRQCWWVEKSH","sale_id":"shoes","user_id":"paid","key":"k","variant_id":"41","quantity":2,"amount":19800,"currency":"CNY","status":"paid","version":3,"created_at":"2026-12-25T16:49:52.281Z","pay_by":"2026-12-25T16:54:52.295Z","paid_at":"2026-12-25T16:49:52.321Z","payments":[{"id":"01MAQ1QR638C2KKVD2RV0EQ6QX","provider":"shop","amount":19800,"status":"paid","reference":"r1"}]}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 4, 4, 1798217392346, false, false, '{"41":{"sku":"R-41"}}', '[{"type":"order.updated","order":{"id":"01MAQ1QR4PY9022HRQCWWVEKSH","sale_id":"shoes","user_id":"paid","key":"k","variant_id":"41","quantity":2,"amount":19800,"currency":"CNY","status":"paid","version":4,"created_at":"2026-12-25T16:49:52.281Z","pay_by":"2026-12-25T16:54:52.295Z","paid_at":"2026-12-25T16:49:52.321Z","shipping":{"name":"张伟","phone":"+86 138","address":"1 Road\nO''Hare"},"payments":[{"id":"01MAQ1QR638C2KKVD2RV0EQ6QX","provider":"shop","amount":19800,"status":"paid","reference":"r1"}]}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 5, 5, 1798217392362, false, false, '{"41":{"sku":"R-41"}}', '[{"type":"order.confirmed","order":{"id":"01MAQ1QR78P7HV2V4K531ZA407","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":2,"created_at":"2026-12-25T16:49:52.360Z","pay_by":"2026-12-25T16:54:52.362Z"}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 6, 6, 1798217392373, false, false, '{"41":{"sku":"R-41"}}', '[{"type":"order.paid","order":{"id":"01MAQ1QR78P7HV2V4K531ZA407","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"paid","version":3,"created_at":"2026-12-25T16:49:52.360Z","pay_by":"2026-12-25T16:54:52.362Z","paid_at":"2026-12-25T16:49:52.373Z","payments":[{"id":"01MAQ1QR7QNQYKE0JJC9GMM6F5","provider":"shop","amount":9900,"status":"paid","reference":"r2"}]}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 7, 8, 1798217392390, false, false, '{"41":{"sku":"R-41"}}', '[{"type":"order.refunded","order":{"id":"01MAQ1QR78P7HV2V4K531ZA407","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"refunded","version":4,"created_at":"2026-12-25T16:49:52.360Z","pay_by":"2026-12-25T16:54:52.362Z","paid_at":"2026-12-25T16:49:52.373Z","payments":[{"id":"01MAQ1QR7QNQYKE0JJC9GMM6F5","provider":"shop","amount":9900,"status":"refund_due","reference":"r2"}],"restocked":true}},{"type":"payment.refund_due","order":{"id":"01MAQ1QR78P7HV2V4K531ZA407","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"refunded","version":4,"created_at":"2026-12-25T16:49:52.360Z","pay_by":"2026-12-25T16:54:52.362Z","paid_at":"2026-12-25T16:49:52.373Z","payments":[{"id":"01MAQ1QR7QNQYKE0JJC9GMM6F5","provider":"shop","amount":9900,"status":"refund_due","reference":"r2"}],"restocked":true},"payment_id":"01MAQ1QR7QNQYKE0JJC9GMM6F5"}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 9, 9, 1798217392397, false, false, '{"41":{"sku":"R-41"}}', '[{"type":"order.confirmed","order":{"id":"01MAQ1QR8BPSEQFNQ90V52MXJX","sale_id":"shoes","user_id":"cancelled","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":2,"created_at":"2026-12-25T16:49:52.395Z","pay_by":"2026-12-25T16:54:52.397Z"}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 10, 10, 1798217392401, false, false, '{"41":{"sku":"R-41"}}', '[{"type":"order.cancelled","order":{"id":"01MAQ1QR8BPSEQFNQ90V52MXJX","sale_id":"shoes","user_id":"cancelled","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"cancelled","version":3,"reason":"by_buyer","created_at":"2026-12-25T16:49:52.395Z","pay_by":"2026-12-25T16:54:52.397Z"}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 11, 11, 1798217392408, false, false, '{}', '[{"type":"sale.changed","sale":{"id":"shoes","title":"跑鞋","price":9900,"currency":"CNY","variants":[{"id":"41","stock":3,"metadata":{"sku":"R-41"}},{"id":"42","stock":3,"price":10900}],"per_user_limit":2,"starts_at":"2026-12-25T16:48:52.211Z","ends_at":"2199-01-01T00:00:00.000Z","waitlist":true,"pay_within_ms":10000,"payment_provider":"shop","pay_url":"https://shop.example/pay/{order_id}","version":2,"created_at":"2026-12-25T16:49:52.229Z"}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 12, 12, 1798217392417, false, false, '{"41":{"sku":"R-41"}}', '[{"type":"order.confirmed","order":{"id":"01MAQ1QR8ZJVVEHBN3R9SMXPC8","sale_id":"shoes","user_id":"unpaid","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":2,"created_at":"2026-12-25T16:49:52.415Z","pay_by":"2026-12-25T16:50:02.417Z"}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 13, 13, 1798217392423, false, false, '{"41":{"sku":"R-41"}}', '[{"type":"order.updated","order":{"id":"01MAQ1QR8ZJVVEHBN3R9SMXPC8","sale_id":"shoes","user_id":"unpaid","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":3,"created_at":"2026-12-25T16:49:52.415Z","pay_by":"2026-12-25T16:50:02.417Z","payments":[{"id":"01MAQ1QR986WDYNQNCETHPWCE5","provider":"shop","amount":9900,"status":"open","url":"https://shop.example/pay/01MAQ1QR8ZJVVEHBN3R9SMXPC8"}]},"payment_id":"01MAQ1QR986WDYNQNCETHPWCE5"}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 14, 14, 1798217392432, false, false, '{}', '[{"type":"sale.changed","sale":{"id":"shoes","title":"跑鞋","price":9900,"currency":"CNY","variants":[{"id":"41","stock":3,"metadata":{"sku":"R-41"}},{"id":"42","stock":3,"price":10900}],"per_user_limit":2,"starts_at":"2026-12-25T16:48:52.211Z","ends_at":"2199-01-01T00:00:00.000Z","waitlist":true,"pay_within_ms":0,"payment_provider":"shop","pay_url":"https://shop.example/pay/{order_id}","version":3,"created_at":"2026-12-25T16:49:52.229Z"}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('shoes', 15, 15, 1798217392443, false, false, '{"41":{"sku":"R-41"}}', '[{"type":"order.waiting","order":{"id":"01MAQ1QR9RFF8H0V4RWTAN2N9R","sale_id":"shoes","user_id":"waiting","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"waiting","version":2,"created_at":"2026-12-25T16:49:52.440Z"},"place":"1000000000001"}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('draw', 1, 1, 1798217392450, false, false, '{}', '[{"type":"sale.changed","sale":{"id":"draw","title":"Beijing to Chengdu","price":9900,"currency":"CNY","stock":2,"per_user_limit":1,"starts_at":"2026-12-25T16:48:52.448Z","ends_at":"2199-01-01T00:00:00.000Z","draw_at":"2026-12-25T16:50:02.448Z","pay_within_ms":300000,"payment_provider":"shop","version":1,"created_at":"2026-12-25T16:49:52.449Z","draw_seed_hash":"3e9d735cf35b2376be04347dd90c2ee83c7ae84bec425592bf05b71482b8206b"}}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('draw', 2, 2, 1798217392462, false, false, '{"":null}', '[{"type":"order.waiting","order":{"id":"01MAQ1QRAC6F3AJTWQCV3THPD2","sale_id":"draw","user_id":"entrant-1","key":"k","quantity":1,"amount":9900,"currency":"CNY","status":"waiting","version":2,"created_at":"2026-12-25T16:49:52.460Z"},"place":"05b173978f0f0c5c385179920e297829f81a75538a985bab1e92a3fe48064d9c8"}]');
INSERT INTO public.flashgate_events (sale_id, first_event, last_event, created_at, continued, unsent, metadata, changes) VALUES ('draw', 3, 3, 1798217392470, false, false, '{"":null}', '[{"type":"order.waiting","order":{"id":"01MAQ1QRAKP691AMN7CPGVF28N","sale_id":"draw","user_id":"entrant-2","key":"k","quantity":1,"amount":9900,"currency":"CNY","status":"waiting","version":2,"created_at":"2026-12-25T16:49:52.467Z"},"place":"00ab265468c26b622daf49e33ed1d65896c9a79c04d3a9a64c20a8a84cbe654d9"}]');


--
-- Data for Name: flashgate_installation; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_installation (id, format) VALUES ('vcrr6wss', 1);


--
-- Data for Name: flashgate_orders; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_orders (id, sale_id, user_id, key, variant_id, quantity, amount, currency, status, version, reason, created_at, pay_by, expires_at, paid_at, shipping, restocked, place, in_draw, won_draw, events) VALUES ('01MAQ1QR4PY9022HRQCWWVEKSH', 'shoes', 'paid', 'k', '41', 2, 19800, 'CNY', 'paid', 4, '', 1798217392281, 1798217692295, 0, 1798217392321, '{"name":"张伟","phone":"+86 138","address":"1 Road\nO''Hare"}', false, '', false, false, '2 3 4');
INSERT INTO public.flashgate_orders (id, sale_id, user_id, key, variant_id, quantity, amount, currency, status, version, reason, created_at, pay_by, expires_at, paid_at, shipping, restocked, place, in_draw, won_draw, events) VALUES ('01MAQ1QR78P7HV2V4K531ZA407', 'shoes', 'refunded', 'k', '41', 1, 9900, 'CNY', 'refunded', 4, '', 1798217392360, 1798217692362, 0, 1798217392373, '', true, '', false, false, '5 6 7 8');
INSERT INTO public.flashgate_orders (id, sale_id, user_id, key, variant_id, quantity, amount, currency, status, version, reason, created_at, pay_by, expires_at, paid_at, shipping, restocked, place, in_draw, won_draw, events) VALUES ('01MAQ1QR8BPSEQFNQ90V52MXJX', 'shoes', 'cancelled', 'k', '41', 1, 9900, 'CNY', 'cancelled', 3, 'by_buyer', 1798217392395, 1798217692397, 0, 0, '', false, '', false, false, '9 10');
INSERT INTO public.flashgate_orders (id, sale_id, user_id, key, variant_id, quantity, amount, currency, status, version, reason, created_at, pay_by, expires_at, paid_at, shipping, restocked, place, in_draw, won_draw, events) VALUES ('01MAQ1QR8ZJVVEHBN3R9SMXPC8', 'shoes', 'unpaid', 'k', '41', 1, 9900, 'CNY', 'confirmed', 3, '', 1798217392415, 1798217402417, 1798217402417, 0, '', false, '', false, false, '12 13');
INSERT INTO public.flashgate_orders (id, sale_id, user_id, key, variant_id, quantity, amount, currency, status, version, reason, created_at, pay_by, expires_at, paid_at, shipping, restocked, place, in_draw, won_draw, events) VALUES ('01MAQ1QR9RFF8H0V4RWTAN2N9R', 'shoes', 'waiting', 'k', '41', 1, 9900, 'CNY', 'waiting', 2, '', 1798217392440, 0, 0, 0, '', false, '1000000000001', false, false, '15');
INSERT INTO public.flashgate_orders (id, sale_id, user_id, key, variant_id, quantity, amount, currency, status, version, reason, created_at, pay_by, expires_at, paid_at, shipping, restocked, place, in_draw, won_draw, events) VALUES ('01MAQ1QRAC6F3AJTWQCV3THPD2', 'draw', 'entrant-1', 'k', '', 1, 9900, 'CNY', 'waiting', 2, '', 1798217392460, 0, 0, 0, '', false, '05b173978f0f0c5c385179920e297829f81a75538a985bab1e92a3fe48064d9c8', true, false, '2');
INSERT INTO public.flashgate_orders (id, sale_id, user_id, key, variant_id, quantity, amount, currency, status, version, reason, created_at, pay_by, expires_at, paid_at, shipping, restocked, place, in_draw, won_draw, events) VALUES ('01MAQ1QRAKP691AMN7CPGVF28N', 'draw', 'entrant-2', 'k', '', 1, 9900, 'CNY', 'waiting', 2, '', 1798217392467, 0, 0, 0, '', false, '00ab265468c26b622daf49e33ed1d65896c9a79c04d3a9a64c20a8a84cbe654d9', true, false, '3');


--
-- Data for Name: flashgate_payments; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_payments (id, order_id, sale_id, provider, amount, currency, status, reference, url, handle, title, created_at, pay_by, check_at, attempts, last_error) VALUES ('01MAQ1QR638C2KKVD2RV0EQ6QX', '01MAQ1QR4PY9022HRQCWWVEKSH', 'shoes', 'shop', 19800, 'CNY', 'paid', 'r1', '', '', '跑鞋', 1798217392321, 1798217692295, 0, 0, '');
INSERT INTO public.flashgate_payments (id, order_id, sale_id, provider, amount, currency, status, reference, url, handle, title, created_at, pay_by, check_at, attempts, last_error) VALUES ('01MAQ1QR7QNQYKE0JJC9GMM6F5', '01MAQ1QR78P7HV2V4K531ZA407', 'shoes', 'shop', 9900, 'CNY', 'refund_due', 'r2', '', '', '跑鞋', 1798217392373, 1798217692362, 0, 0, '');
INSERT INTO public.flashgate_payments (id, order_id, sale_id, provider, amount, currency, status, reference, url, handle, title, created_at, pay_by, check_at, attempts, last_error) VALUES ('01MAQ1QR986WDYNQNCETHPWCE5', '01MAQ1QR8ZJVVEHBN3R9SMXPC8', 'shoes', 'shop', 9900, 'CNY', 'open', '', 'https://shop.example/pay/01MAQ1QR8ZJVVEHBN3R9SMXPC8', '', '跑鞋', 1798217392423, 1798217402417, 0, 0, '');


--
-- Data for Name: flashgate_sales; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_sales (id, created_at, definition, draw_seed, draw_stock, waiters, last_event, epoch, resume_at, cursor_id, cursor_nonce, closed_at, retired, due_at) VALUES ('draw', 1798217392449, '{"id":"draw","title":"Beijing to Chengdu","price":9900,"currency":"CNY","stock":2,"per_user_limit":1,"starts_at":"2026-12-25T16:48:52.448Z","ends_at":"2199-01-01T00:00:00.000Z","draw_at":"2026-12-25T16:50:02.448Z","pay_within_ms":300000,"payment_provider":"shop","version":1,"created_at":"2026-12-25T16:49:52.449Z","draw_seed_hash":"3e9d735cf35b2376be04347dd90c2ee83c7ae84bec425592bf05b71482b8206b"}', 'c827b1abc1b13a1fb431e77df73b889de2525798bef4822e3512a9669d996773', '', 2, 3, 1, 1, '1798217392467-0', 'SKKNI4XJBNKYOTUF', 0, false, 0);
INSERT INTO public.flashgate_sales (id, created_at, definition, draw_seed, draw_stock, waiters, last_event, epoch, resume_at, cursor_id, cursor_nonce, closed_at, retired, due_at) VALUES ('shoes', 1798217392229, '{"id":"shoes","title":"跑鞋","price":9900,"currency":"CNY","variants":[{"id":"41","stock":3,"metadata":{"sku":"R-41"}},{"id":"42","stock":3,"price":10900}],"per_user_limit":2,"starts_at":"2026-12-25T16:48:52.211Z","ends_at":"2199-01-01T00:00:00.000Z","waitlist":true,"pay_within_ms":0,"payment_provider":"shop","pay_url":"https://shop.example/pay/{order_id}","version":3,"created_at":"2026-12-25T16:49:52.229Z"}', '020c65febee3c75bb2cff76c85ca8633df2c1eee099b659dc9e39edc73d2987d', '', 1, 15, 1, 1, '1798217392440-0', '7HDUEHEXMN3J72M3', 0, false, 0);


--
-- Data for Name: flashgate_stock; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_stock (sale_id, variant_id, stock, held) VALUES ('shoes', '42', 3, 0);
INSERT INTO public.flashgate_stock (sale_id, variant_id, stock, held) VALUES ('shoes', '41', 3, 3);
INSERT INTO public.flashgate_stock (sale_id, variant_id, stock, held) VALUES ('draw', '', 2, 0);


--
-- Data for Name: flashgate_webhooks; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_2', 'shoes', '{"id":"evt_shoes_2","type":"order.confirmed","timestamp":"2026-12-25T16:49:52.295Z","data":{"order":{"id":"01MAQ1QR4PY9022HRQCWWVEKSH","sale_id":"shoes","user_id":"paid","key":"k","variant_id":"41","quantity":2,"amount":19800,"currency":"CNY","status":"confirmed","version":2,"created_at":"2026-12-25T16:49:52.281Z","pay_by":"2026-12-25T16:54:52.295Z"},"metadata":{"sku":"R-41"}}}', 1798217392305, 1798217393307, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_3', 'shoes', '{"id":"evt_shoes_3","type":"order.paid","timestamp":"2026-12-25T16:49:52.321Z","data":{"order":{"id":"01MAQ1QR4PY9022HRQCWWVEKSH","sale_id":"shoes","user_id":"paid","key":"k","variant_id":"41","quantity":2,"amount":19800,"currency":"CNY","status":"paid","version":3,"created_at":"2026-12-25T16:49:52.281Z","pay_by":"2026-12-25T16:54:52.295Z","paid_at":"2026-12-25T16:49:52.321Z","payments":[{"id":"01MAQ1QR638C2KKVD2RV0EQ6QX","provider":"shop","amount":19800,"status":"paid","reference":"r1"}]},"metadata":{"sku":"R-41"}}}', 1798217392348, 1798217393350, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_4', 'shoes', '{"id":"evt_shoes_4","type":"order.updated","timestamp":"2026-12-25T16:49:52.346Z","data":{"order":{"id":"01MAQ1QR4PY9022HRQCWWVEKSH","sale_id":"shoes","user_id":"paid","key":"k","variant_id":"41","quantity":2,"amount":19800,"currency":"CNY","status":"paid","version":4,"created_at":"2026-12-25T16:49:52.281Z","pay_by":"2026-12-25T16:54:52.295Z","paid_at":"2026-12-25T16:49:52.321Z","shipping":{"name":"张伟","phone":"+86 138","address":"1 Road\nO''Hare"},"payments":[{"id":"01MAQ1QR638C2KKVD2RV0EQ6QX","provider":"shop","amount":19800,"status":"paid","reference":"r1"}]},"metadata":{"sku":"R-41"}}}', 1798217392360, 1798217393367, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_5', 'shoes', '{"id":"evt_shoes_5","type":"order.confirmed","timestamp":"2026-12-25T16:49:52.362Z","data":{"order":{"id":"01MAQ1QR78P7HV2V4K531ZA407","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":2,"created_at":"2026-12-25T16:49:52.360Z","pay_by":"2026-12-25T16:54:52.362Z"},"metadata":{"sku":"R-41"}}}', 1798217392369, 1798217393370, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_6', 'shoes', '{"id":"evt_shoes_6","type":"order.paid","timestamp":"2026-12-25T16:49:52.373Z","data":{"order":{"id":"01MAQ1QR78P7HV2V4K531ZA407","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"paid","version":3,"created_at":"2026-12-25T16:49:52.360Z","pay_by":"2026-12-25T16:54:52.362Z","paid_at":"2026-12-25T16:49:52.373Z","payments":[{"id":"01MAQ1QR7QNQYKE0JJC9GMM6F5","provider":"shop","amount":9900,"status":"paid","reference":"r2"}]},"metadata":{"sku":"R-41"}}}', 1798217392378, 1798217393379, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_7', 'shoes', '{"id":"evt_shoes_7","type":"order.refunded","timestamp":"2026-12-25T16:49:52.390Z","data":{"order":{"id":"01MAQ1QR78P7HV2V4K531ZA407","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"refunded","version":4,"created_at":"2026-12-25T16:49:52.360Z","pay_by":"2026-12-25T16:54:52.362Z","paid_at":"2026-12-25T16:49:52.373Z","payments":[{"id":"01MAQ1QR7QNQYKE0JJC9GMM6F5","provider":"shop","amount":9900,"status":"refund_due","reference":"r2"}],"restocked":true},"metadata":{"sku":"R-41"}}}', 1798217392395, 1798217393396, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_8', 'shoes', '{"id":"evt_shoes_8","type":"payment.refund_due","timestamp":"2026-12-25T16:49:52.390Z","data":{"order":{"id":"01MAQ1QR78P7HV2V4K531ZA407","sale_id":"shoes","user_id":"refunded","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"refunded","version":4,"created_at":"2026-12-25T16:49:52.360Z","pay_by":"2026-12-25T16:54:52.362Z","paid_at":"2026-12-25T16:49:52.373Z","payments":[{"id":"01MAQ1QR7QNQYKE0JJC9GMM6F5","provider":"shop","amount":9900,"status":"refund_due","reference":"r2"}],"restocked":true},"payment_id":"01MAQ1QR7QNQYKE0JJC9GMM6F5","metadata":{"sku":"R-41"}}}', 1798217392395, 1798217393396, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_9', 'shoes', '{"id":"evt_shoes_9","type":"order.confirmed","timestamp":"2026-12-25T16:49:52.397Z","data":{"order":{"id":"01MAQ1QR8BPSEQFNQ90V52MXJX","sale_id":"shoes","user_id":"cancelled","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":2,"created_at":"2026-12-25T16:49:52.395Z","pay_by":"2026-12-25T16:54:52.397Z"},"metadata":{"sku":"R-41"}}}', 1798217392401, 1798217393402, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_10', 'shoes', '{"id":"evt_shoes_10","type":"order.cancelled","timestamp":"2026-12-25T16:49:52.401Z","data":{"order":{"id":"01MAQ1QR8BPSEQFNQ90V52MXJX","sale_id":"shoes","user_id":"cancelled","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"cancelled","version":3,"reason":"by_buyer","created_at":"2026-12-25T16:49:52.395Z","pay_by":"2026-12-25T16:54:52.397Z"},"metadata":{"sku":"R-41"}}}', 1798217392404, 1798217393406, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_12', 'shoes', '{"id":"evt_shoes_12","type":"order.confirmed","timestamp":"2026-12-25T16:49:52.417Z","data":{"order":{"id":"01MAQ1QR8ZJVVEHBN3R9SMXPC8","sale_id":"shoes","user_id":"unpaid","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":2,"created_at":"2026-12-25T16:49:52.415Z","pay_by":"2026-12-25T16:50:02.417Z"},"metadata":{"sku":"R-41"}}}', 1798217392422, 1798217393425, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_13', 'shoes', '{"id":"evt_shoes_13","type":"order.updated","timestamp":"2026-12-25T16:49:52.423Z","data":{"order":{"id":"01MAQ1QR8ZJVVEHBN3R9SMXPC8","sale_id":"shoes","user_id":"unpaid","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"confirmed","version":3,"created_at":"2026-12-25T16:49:52.415Z","pay_by":"2026-12-25T16:50:02.417Z","payments":[{"id":"01MAQ1QR986WDYNQNCETHPWCE5","provider":"shop","amount":9900,"status":"open","url":"https://shop.example/pay/01MAQ1QR8ZJVVEHBN3R9SMXPC8"}]},"payment_id":"01MAQ1QR986WDYNQNCETHPWCE5","metadata":{"sku":"R-41"}}}', 1798217392427, 1798217393429, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_shoes_15', 'shoes', '{"id":"evt_shoes_15","type":"order.waiting","timestamp":"2026-12-25T16:49:52.443Z","data":{"order":{"id":"01MAQ1QR9RFF8H0V4RWTAN2N9R","sale_id":"shoes","user_id":"waiting","key":"k","variant_id":"41","quantity":1,"amount":9900,"currency":"CNY","status":"waiting","version":2,"created_at":"2026-12-25T16:49:52.440Z"},"metadata":{"sku":"R-41"}}}', 1798217392449, 1798217393451, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_draw_3', 'draw', '{"id":"evt_draw_3","type":"order.waiting","timestamp":"2026-12-25T16:49:52.470Z","data":{"order":{"id":"01MAQ1QRAKP691AMN7CPGVF28N","sale_id":"draw","user_id":"entrant-2","key":"k","quantity":1,"amount":9900,"currency":"CNY","status":"waiting","version":2,"created_at":"2026-12-25T16:49:52.467Z"}}}', 1798217392476, 1798217393478, 1, 'the receiver answered 502');
INSERT INTO public.flashgate_webhooks (id, sale_id, body, queued_at, send_at, attempts, last_error) VALUES ('evt_draw_2', 'draw', '{"id":"evt_draw_2","type":"order.waiting","timestamp":"2026-12-25T16:49:52.462Z","data":{"order":{"id":"01MAQ1QRAC6F3AJTWQCV3THPD2","sale_id":"draw","user_id":"entrant-1","key":"k","quantity":1,"amount":9900,"currency":"CNY","status":"waiting","version":2,"created_at":"2026-12-25T16:49:52.460Z"}}}', 1798217392466, 1798217393470, 1, 'the receiver answered 502');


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
-- Name: flashgate_orders flashgate_one_order_per_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_orders
    ADD CONSTRAINT flashgate_one_order_per_key UNIQUE (user_id, sale_id, key);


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
-- Name: flashgate_webhooks flashgate_webhooks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flashgate_webhooks
    ADD CONSTRAINT flashgate_webhooks_pkey PRIMARY KEY (id);


--
-- Name: flashgate_events_unsent; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_events_unsent ON public.flashgate_events USING btree (created_at) WHERE unsent;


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
-- Name: flashgate_orders_waiting; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX flashgate_orders_waiting ON public.flashgate_orders USING btree (sale_id, variant_id, quantity, place) WHERE (status = 'waiting'::text);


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


