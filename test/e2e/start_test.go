package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/flashgate/flashgate/internal/app"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/releases"
	"github.com/flashgate/flashgate/test/testenv"
)

// wantNoStart checks that a node stops by itself, with an error that has each of the words.
func (s *shop) wantNoStart(words ...string) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	err := app.Serve(ctx, s.settings, app.Options{Log: s.logger(), OnReady: func(app.Addresses) { cancel() }})
	if err == nil {
		s.t.Fatalf("the node started or waited, and did not say %q", words)
	}
	wantWords(s.t, err.Error(), words...)
	equal(s.t, "a password is shown", strings.Contains(err.Error()+s.log.String(), "hunter2"), false)
}

func (s *shop) wantToSell() {
	s.t.Helper()
	s.nodes = append(s.nodes, s.launchNode()())
	id := fmt.Sprint("sells-", len(s.nodes))
	s.openSale(id, object{"waitlist": true})
	order := s.connect(len(s.nodes)-1, "ann").get(domain.Confirmed, id, "k")
	equal(s.t, "the order", s.markPaid(order.ID, object{"reference": id}).Status, domain.Paid)
}

func TestARedisURLThatCanNeverWorkStopsTheStartWithItsFix(t *testing.T) {
	t.Parallel()
	access := must(testenv.NewAccess(t.TempDir(), "right"))
	secure, sentinels := must(testenv.StartSingle(access)), must(testenv.StartSentinel(testenv.Access{}))
	t.Cleanup(secure.Close)
	t.Cleanup(sentinels.Close)
	shop := prepareShop(t)
	plain, guarded, sentinel := shop.redisServer.Addr(), secure.Members[0].Addr(), must(url.Parse(sentinels.URL)).Host
	for _, c := range []struct{ url, caFile, fix string }{
		{"rediss://:hunter2@" + guarded, access.CAFile, "check the user and the password"},
		{"rediss://" + guarded, access.CAFile, "check the user and the password"},
		{"rediss://:hunter2@" + guarded, "", "FLASHGATE_REDIS_CA_FILE"},
		{"redis://:hunter2@" + guarded, "", "speaks only TLS"},
		{"rediss://" + plain, "", "does not speak TLS"},
		{"redis://" + plain + "/99", "", "end the URL in /0"},
		{"redis+cluster://" + plain, "", "no Cluster"},
		{"redis+sentinel://" + plain + "?master_name=main", "", "no Sentinel"},
		{"redis://" + sentinel, "", "looks like a Sentinel"},
		{"redis+sentinel://" + sentinel + "?master_name=other", "", "correct master_name"},
	} {
		shop.settings.RedisURL, shop.settings.RedisCAFile = c.url, c.caFile
		shop.wantNoStart("FLASHGATE_REDIS_URL", c.fix)
	}
}

func TestARedisUserIsToldTheRulesThatItLacksAndSellsWithThem(t *testing.T) {
	t.Parallel()
	const advised = "~flashgate:* &flashgate:* +@all -@dangerous"
	shop := prepareShop(t)
	shop.settings.RedisURL = "redis://shop:hunter2@" + shop.redisServer.Addr()
	setRules := func(rules string) {
		noError(t, shop.redis.ACLSetUser(shop.ctx, "shop", strings.Fields("reset on >hunter2 "+rules)...).Err())
	}
	for _, rules := range []string{
		"~flashgate:* +@all", "~other:* &* +@all", "%R~* &* +@all", advised + " -@scripting", advised + " -subscribe", advised + " -xadd", advised + " -time",
	} {
		setRules(rules)
		shop.wantNoStart("FLASHGATE_REDIS_URL", advised)
	}
	setRules(advised)
	shop.wantToSell()
	shop.awaitStore(domain.StoreRedis, domain.StoreUp)
}

func TestANodeStartsOnAFullRedisAndSaysSo(t *testing.T) {
	t.Parallel()
	shop := startShop(t, func(s *shop) { s.redisArgs = []string{"--maxmemory", "1"} })
	shop.awaitLogged("raise its maxmemory")
	shop.awaitStore(domain.StoreRedis, domain.StoreRefusing)
}

func TestADatabaseURLThatCanNeverWorkStopsTheStartWithItsFix(t *testing.T) {
	t.Parallel()
	shop := prepareShop(t)
	direct := strings.Replace(shop.settings.DatabaseURL, "postgres@", "postgres:hunter2@", 1)
	pooled := strings.Replace(direct, postgres.Addr(), startPooler(t).Addr(), 1)
	for _, c := range []struct{ url, fix string }{
		{strings.Replace(direct, "/flashgate_", "/missing_", 1), "create that database"},
		{strings.Replace(direct, "postgres:hunter2", "nobody:hunter2", 1), "check the user"},
		{strings.Replace(direct, "sslmode=disable", "sslmode=require", 1), "turn TLS on"},
		{direct + "&pgbouncer=true", "take that parameter out"},
		{direct + "&lock_timeout=soon", "correct that parameter"},
		{direct + "&default_transaction_read_only=on", "default_transaction_read_only"},
		{pooled + "&lock_timeout=soon", "correct that parameter"},
		{pooled + "&search_path=shop", "ALTER ROLE"},
		{strings.Replace(pooled, "postgres:hunter2", "nobody:hunter2", 1), "check the user"},
		{strings.Replace(pooled, "/flashgate_", "/missing_", 1), "create that database"},
		{strings.Replace(direct, postgres.Addr(), startPooler(t, "pool_mode = statement").Addr(), 1), "pool_mode"},
	} {
		shop.settings.DatabaseURL = c.url
		shop.wantNoStart("FLASHGATE_DATABASE_URL", c.fix)
	}
}

func TestARoleThatCannotCreateSellsOnAMigratedDatabase(t *testing.T) {
	t.Parallel()
	shop := prepareShop(t)
	role := "shop_" + strings.ToLower(rand.Text())
	shop.sql("CREATE ROLE " + role + " LOGIN")
	asOwner, asRole := shop.settings.DatabaseURL, strings.Replace(shop.settings.DatabaseURL, "postgres@", role+"@", 1)
	shop.settings.DatabaseURL = asRole
	shop.wantNoStart("permission denied", "start one node as a role that may create tables")

	shop.settings.DatabaseURL = asOwner
	shop.launchNode()().stop()
	shop.settings.DatabaseURL = asRole
	shop.sql("GRANT SELECT ON ALL TABLES IN SCHEMA public TO " + role)
	shop.wantNoStart("GRANT SELECT, INSERT, UPDATE, DELETE ON", "flashgate_orders")

	shop.sql("GRANT INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO " + role)
	shop.wantToSell()
	equal(t, "a warning", strings.Contains(shop.log.String(), "GRANT"), false)

	shop.sql("REVOKE DELETE ON flashgate_orders FROM " + role)
	shop.wantToSell()
	wantWords(t, shop.log.String(), "GRANT SELECT, INSERT, UPDATE, DELETE ON flashgate_orders TO")
}

// Roles belong to the whole server, so this test has one of its own.
func TestSupabasesWebRolesLoseEveryTableAtEveryStartOrNoNodeStarts(t *testing.T) {
	t.Parallel()
	server := must(testenv.StartPostgres("fsync=off"))
	t.Cleanup(server.Close)
	shop := prepareShop(t)
	asOwner := must(server.NewDatabase())
	shop.useDatabase(asOwner)
	wantHidden := func(after string) {
		shop.launchNode()().stop()
		var open string
		noError(t, shop.db.QueryRow(`SELECT coalesce(string_agg(relname, ' '), '') FROM pg_class AS t, unnest('{anon,authenticated}'::name[]) AS role
			WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace
			AND (has_any_column_privilege(role, t.oid, 'SELECT, INSERT, UPDATE') OR has_table_privilege(role, t.oid, 'DELETE, TRUNCATE'))`).Scan(&open))
		equal(t, "open tables after "+after, open, "products")
	}
	shop.sql(`CREATE ROLE anon; CREATE ROLE authenticated; CREATE TABLE products (id int); GRANT SELECT ON products TO anon;
		ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO anon, authenticated`)
	wantHidden("the first start")
	for _, grant := range []string{
		"GRANT ALL ON flashgate_orders, flashgate_operators TO anon, authenticated",
		"GRANT SELECT ON flashgate_orders TO PUBLIC",
		"GRANT SELECT (user_id) ON flashgate_orders TO anon",
		"GRANT SELECT ON flashgate_orders TO anon WITH GRANT OPTION; SET LOCAL ROLE anon; GRANT SELECT ON flashgate_orders TO authenticated",
		"ALTER TABLE flashgate_log ENABLE ROW LEVEL SECURITY; CREATE POLICY open ON flashgate_log USING (true); GRANT ALL ON flashgate_log TO anon",
	} {
		shop.sql(grant)
		wantHidden(grant)
	}

	const revoke = "REVOKE ALL ON flashgate_orders FROM PUBLIC, anon, authenticated CASCADE"
	shop.sql("CREATE ROLE staff; GRANT SELECT ON flashgate_orders TO staff; GRANT staff TO authenticated")
	shop.wantNoStart("REVOKE staff FROM authenticated")
	shop.sql("REVOKE staff FROM authenticated")

	shop.sql("CREATE ROLE shop LOGIN; GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO shop; GRANT SELECT ON flashgate_orders TO anon")
	shop.settings.DatabaseURL = strings.Replace(asOwner, "postgres@", "shop@", 1)
	shop.wantNoStart("as the tables' owner", revoke)
	shop.sql(revoke)
	shop.wantToSell()
}

func TestADatabaseThatIsNotUTF8IsRefusedIfNewAndOtherwiseSellsWhatItCanStore(t *testing.T) {
	long(t)
	t.Parallel()
	binary, err := releases.Binary(t.Context(), releases.First)
	noError(t, err)
	for name, text := range map[string]struct{ fits, lacks string }{"WIN1252": {"zoë€", "张三"}, "EUC_CN": {"张三", "한국"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			receiver := startReceiver(t, http.StatusOK)
			shop := prepareShop(t, receiver.option)
			shop.useDatabase(must(postgres.NewDatabase("ENCODING '" + name + "'")))
			shop.wantNoStart(name, "ENCODING 'UTF8'")

			// Release 1 admits the buyer, and then cannot store anything more.
			shop.nodes = []*node{shop.launchProgram(binary).awaitReady()}
			shop.openSale("s", nil)
			must(shop.buyOverHTTP(0, text.lacks, "s", object{"key": "k"}))
			must(shop.buyOverHTTP(0, "ann", "s", object{"key": "k"}))
			shop.restartNode(0)
			wantWords(t, shop.log.String(), "the database has the encoding "+name)
			equal(t, "the order behind it", shop.awaitOrders("s", domain.Confirmed, 1)[0].UserID, "ann")
			shop.awaitRemaining("s", 9)

			refused(t, errOf(shop.buyOverHTTP(0, text.lacks, "s", object{"key": "k"})), domain.Unauthorized, "(sub)", "cannot store")
			order := shop.connect(0, text.fits).get(domain.Confirmed, "s", "k")
			errs := make([]error, 8)
			together(len(errs), func(i int) {
				address := object{"name": []string{text.fits, text.lacks}[i%2], "phone": "1", "address": fmt.Sprint(i)}
				errs[i] = shop.http(0, text.fits, http.MethodPut, pathOf(order)+"/shipping", address).err()
			})
			for i := 0; i < len(errs); i += 2 {
				noError(t, errs[i])
				refused(t, errs[i+1], domain.BadRequest, "cannot store")
			}
			refused(t, errOf(shop.tryEdit("s", object{"title": text.lacks})), domain.BadRequest, "cannot store")
			equal(t, "the name", shop.order(order.ID).Shipping.Name, text.fits)
			receiver.awaitTheFeed(shop, "s")
		})
	}
}

func TestADatabaseThatKeepsAnyBytesSellsToAnyone(t *testing.T) {
	t.Parallel()
	shop := prepareShop(t)
	shop.useDatabase(must(postgres.NewDatabase("ENCODING 'SQL_ASCII'")))
	shop.nodes = []*node{shop.launchNode()()}
	shop.openSale("s", nil)
	equal(t, "the user", shop.order(shop.connect(0, "张三").get(domain.Confirmed, "s", "k").ID).UserID, "张三")
}

func TestAnUnknownWebSocketVersionIsToldTheRightOne(t *testing.T) {
	t.Parallel()
	answer := startShop(t).http(0, "", http.MethodGet, "/v1/ws", nil,
		"Connection", "Upgrade", "Upgrade", "websocket", "Sec-WebSocket-Key", "dGhlIHNhbXBsZSBub25jZQ==", "Sec-WebSocket-Version", "8")
	refused(t, answer.err(), domain.BadRequest, "version")
	equal(t, "the version", answer.header.Get("Sec-WebSocket-Version"), "13")
}
