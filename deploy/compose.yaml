# Two nodes behind nginx. Buyers: http://localhost:8080. Console: http://127.0.0.1:8081.
name: flashgate

x-files: &files
  nofile: 200000

x-node: &node
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    FLASHGATE_REDIS_URL: redis://redis:6379
    FLASHGATE_DATABASE_URL: postgres://flashgate:${POSTGRES_PASSWORD:?set it to a secret}@postgres/flashgate
    # A node needs this, or FLASHGATE_JWKS_URL with FLASHGATE_JWT_AUDIENCE.
    FLASHGATE_JWT_SECRET:
    FLASHGATE_ADMIN_TOKEN: ${FLASHGATE_ADMIN_TOKEN:?set it to a secret of 32 bytes or more}
    FLASHGATE_ADMIN_LISTEN: :8081
    FLASHGATE_SHOP_PAGE: ${FLASHGATE_SHOP_PAGE:-true}
    FLASHGATE_LOG_FORMAT: ${FLASHGATE_LOG_FORMAT:-json}
    # These are passed on if your shell or deploy/.env sets them. docs/settings.md says what they mean.
    FLASHGATE_PUBLIC_URL:
    FLASHGATE_ALLOWED_ORIGINS:
    FLASHGATE_LOGIN_URL:
    FLASHGATE_SHOP_NAME:
    FLASHGATE_SHOP_LOGO_URL:
    FLASHGATE_SHOP_COLOR:
    FLASHGATE_JWT_SECRET_PREVIOUS:
    FLASHGATE_JWKS_URL:
    FLASHGATE_JWT_ISSUER:
    FLASHGATE_JWT_AUDIENCE:
    FLASHGATE_JWT_ALLOW_ANONYMOUS:
    FLASHGATE_ADMIN_TOKEN_PREVIOUS:
    FLASHGATE_USER_RATE:
    FLASHGATE_USER_BURST:
    FLASHGATE_NODE_RATE:
    FLASHGATE_MAX_CONNECTIONS:
    FLASHGATE_DRAIN_SPREAD:
    FLASHGATE_WEBHOOK_URL:
    FLASHGATE_WEBHOOK_SECRET:
    FLASHGATE_WEBHOOK_SECRET_PREVIOUS:
    FLASHGATE_ALIPAY_URL:
    FLASHGATE_ALIPAY_APP_ID:
    FLASHGATE_ALIPAY_SELLER_ID:
    FLASHGATE_ALIPAY_PRIVATE_KEY:
    FLASHGATE_ALIPAY_PUBLIC_KEY:
    FLASHGATE_ALIPAY_PRODUCT_CODE:
    FLASHGATE_ALIPAY_METHODS:
    FLASHGATE_ALIPAY_RETURN_URL:
    FLASHGATE_ALIPAY_RATE:
    FLASHGATE_STRIPE_URL:
    FLASHGATE_STRIPE_SECRET_KEY:
    FLASHGATE_STRIPE_WEBHOOK_SECRET:
    FLASHGATE_STRIPE_RETURN_URL:
    FLASHGATE_STRIPE_RATE:
    FLASHGATE_DRAND_URL:
    FLASHGATE_DRAND_CHAIN:
    FLASHGATE_ERASE_AFTER:
    FLASHGATE_LOG_LEVEL:
  depends_on: [redis, postgres]
  ulimits: *files
  stop_grace_period: 30s
  restart: unless-stopped

services:
  node1:
    <<: *node
    ports: ["127.0.0.1:8081:8081"]

  node2: *node

  redis:
    image: redis:7
    # It is refilled from Postgres, so it keeps nothing on disk.
    command: [redis-server, --save, "", --maxmemory-policy, noeviction]
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: flashgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a secret}
    volumes: [postgres:/var/lib/postgresql/data]
    restart: unless-stopped

  nginx:
    image: nginx:stable
    configs:
      - {source: nginx-main, target: /etc/nginx/nginx.conf}
    volumes: [./nginx.conf:/etc/nginx/flashgate.conf:ro]
    ports: ["8080:8080"]
    depends_on: [node1, node2]
    ulimits: *files
    restart: unless-stopped

configs:
  nginx-main:
    content: |
      worker_processes auto;
      events { worker_connections 100000; }
      http { access_log off; include /etc/nginx/flashgate.conf; }

volumes:
  postgres:
