openapi: 3.1.0
info: {title: Flashgate, version: '1', description: The buyers' and the admin listener. protocol.md and admin-api.md give the meaning.}
servers:
- {url: 'http://127.0.0.1:8080'}
paths:
  /healthz:
    get:
      operationId: health
      summary: Whether the node is alive. The admin listener answers it too
      tags: [buyers]
      security: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [ok]
                properties:
                  ok: {type: boolean}
        default: {$ref: '#/components/responses/Error'}
  /readyz:
    get:
      operationId: ready
      summary: Whether the node can sell. The admin listener answers it too
      tags: [buyers]
      security: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [ok]
                properties:
                  ok: {type: boolean}
        default: {$ref: '#/components/responses/Error'}
  /v1/ws:
    get:
      operationId: connect
      summary: Open the WebSocket of websocket.schema.json
      tags: [buyers]
      security: []
      responses:
        '101': {description: Switching to the WebSocket}
        default: {$ref: '#/components/responses/Error'}
  /v1/sales:
    get:
      operationId: listSales
      summary: Upcoming and running sales
      tags: [buyers]
      security: []
      parameters:
      - {name: tag, in: query, description: Only the sales with this tag, schema: {type: string}}
      - {name: sort, in: query, description: The earliest start first. Without it the oldest sale comes first, schema: {type: string, enum: [starts_at]}}
      - {$ref: '#/components/parameters/limit'}
      - {$ref: '#/components/parameters/after'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items:
                    type: array
                    items: {$ref: '#/components/schemas/SaleAndState'}
                  next: {type: string}
        default: {$ref: '#/components/responses/Error'}
  /v1/sales/{sale_id}:
    get:
      operationId: getSale
      summary: A sale and its state
      tags: [buyers]
      security: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/SaleAndState'}
        default: {$ref: '#/components/responses/Error'}
  /v1/sales/{sale_id}/draw:
    get:
      operationId: getDraw
      summary: A draw's public record
      tags: [buyers]
      security: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      - {$ref: '#/components/parameters/limit'}
      - {$ref: '#/components/parameters/after'}
      - {$ref: '#/components/parameters/ticket'}
      - {name: order_id, in: query, description: Only this order's entry., schema: {type: string}}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Draw'}
        default: {$ref: '#/components/responses/Error'}
  /v1/sales/{sale_id}/orders:
    post:
      operationId: buy
      summary: Buy; 202 while the order is at version 1
      tags: [buyers]
      security:
      - buyer: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      - {$ref: '#/components/parameters/Idempotency-Key'}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                key: {type: string, pattern: '^[A-Za-z0-9_-]{1,64}$'}
                variant_id: {type: string}
                quantity: {type: integer, minimum: 1, maximum: 1000000, default: 1}
                items: {$ref: '#/components/schemas/Units'}
                alternatives: {$ref: websocket.schema.json#/$defs/Alternatives}
                max_amount: {$ref: '#/components/schemas/Money'}
                currency: {type: string}
                wait: {type: boolean}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Order'}
        '202':
          description: Accepted
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Order'}
        default: {$ref: '#/components/responses/Error'}
    get:
      operationId: listOwnOrdersInSale
      summary: The user's orders in a sale
      tags: [buyers]
      security:
      - buyer: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      - {$ref: '#/components/parameters/limit'}
      - {$ref: '#/components/parameters/after'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [orders]
                properties:
                  orders:
                    type: array
                    items: {$ref: '#/components/schemas/Order'}
                  next: {type: string}
        default: {$ref: '#/components/responses/Error'}
  /v1/orders:
    get:
      operationId: listOwnOrders
      summary: All of the user's stored orders
      tags: [buyers]
      security:
      - buyer: []
      parameters:
      - {$ref: '#/components/parameters/limit'}
      - {$ref: '#/components/parameters/after'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [orders]
                properties:
                  orders:
                    type: array
                    items: {$ref: '#/components/schemas/Order'}
                  next: {type: string}
        default: {$ref: '#/components/responses/Error'}
  /v1/sales/{sale_id}/orders/{order_id}:
    get:
      operationId: getOwnOrder
      summary: One of the user's orders
      tags: [buyers]
      security:
      - buyer: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      - {$ref: '#/components/parameters/order_id'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Order'}
        default: {$ref: '#/components/responses/Error'}
  /v1/sales/{sale_id}/orders/{order_id}/cancel:
    post:
      operationId: cancelOwnOrder
      summary: Cancel, or leave the line
      tags: [buyers]
      security:
      - buyer: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      - {$ref: '#/components/parameters/order_id'}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                only_waiting:
                  description: Only leave the line. An order that has got its units stays, and the answer is wrong_status.
                  type: boolean
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Order'}
        default: {$ref: '#/components/responses/Error'}
  /v1/sales/{sale_id}/orders/{order_id}/pay:
    post:
      operationId: pay
      summary: The open payment, or the paid one
      tags: [buyers]
      security:
      - buyer: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      - {$ref: '#/components/parameters/order_id'}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                method: {$ref: websocket.schema.json#/$defs/Method}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Payment'}
        default: {$ref: '#/components/responses/Error'}
  /v1/sales/{sale_id}/orders/{order_id}/qr:
    get:
      operationId: getQRCode
      summary: The open payment's url as a QR code
      tags: [buyers]
      security:
      - buyer: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      - {$ref: '#/components/parameters/order_id'}
      responses:
        '200':
          description: OK
          content:
            image/png: {}
        default: {$ref: '#/components/responses/Error'}
  /v1/sales/{sale_id}/orders/{order_id}/shipping:
    put:
      operationId: setShipping
      summary: Set where the order goes
      tags: [buyers]
      security:
      - buyer: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      - {$ref: '#/components/parameters/order_id'}
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Shipping'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Order'}
        default: {$ref: '#/components/responses/Error'}
  /v1/payments/{provider}/notify:
    post:
      operationId: notify
      summary: A provider's signed notification
      tags: [buyers]
      security: []
      parameters:
      - {$ref: '#/components/parameters/provider'}
      responses:
        '200':
          description: OK
          content:
            text/plain: {}
        default: {$ref: '#/components/responses/Error'}
  /v1/demo/guest:
    post:
      operationId: signInAsGuest
      summary: 'Demo only: a token for a guest'
      tags: [buyers]
      security: []
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                user_id: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [user_id, token]
                properties:
                  user_id: {type: string}
                  token: {type: string}
        default: {$ref: '#/components/responses/Error'}
  /metrics:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    get:
      operationId: metrics
      summary: Prometheus metrics
      tags: [admin]
      security: []
      responses:
        '200':
          description: OK
          content:
            text/plain: {}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/status:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    get:
      operationId: getStatus
      summary: The stores, connections, backlogs and money owed
      tags: [admin]
      security:
      - admin: []
      parameters:
      - name: partial
        in: query
        description: While the database is away, answer 200 with the required fields alone, in place of 503.
        schema: {type: boolean}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Status'}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/sales:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    get:
      operationId: listAllSales
      summary: All sales
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/limit'}
      - {$ref: '#/components/parameters/after'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [sales]
                properties:
                  sales:
                    type: array
                    items: {$ref: '#/components/schemas/Sale'}
                  next: {type: string}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/sales/{sale_id}:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    get:
      operationId: getSaleWithMetadata
      summary: A sale
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Sale'}
        default: {$ref: '#/components/responses/Error'}
    put:
      operationId: putSale
      summary: Create or edit a sale
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      - {$ref: '#/components/parameters/force'}
      - {$ref: '#/components/parameters/Flashgate-Source'}
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Sale'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Sale'}
        '201':
          description: Created
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Sale'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteSale
      summary: Delete a sale that has no order
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      responses:
        '204': {description: 'Gone, or there was none'}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/sales/{sale_id}/check:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    post:
      operationId: checkSale
      summary: Whether a PUT of this sale would be accepted now; changes nothing
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      - {$ref: '#/components/parameters/force'}
      - {$ref: '#/components/parameters/Flashgate-Source'}
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Sale'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [ok]
                properties:
                  ok: {type: boolean}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/sheets/check:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    post:
      operationId: checkSheet
      summary: What applying a sheet or a sale file would make, change and prune; changes nothing
      tags: [admin]
      security:
      - admin: []
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [name, content]
              properties:
                name: {type: string, description: The file's name.}
                content: {type: string, description: 'The file in base64, up to 4 MiB before that.'}
                tz: {type: string, description: 'The zone of times that have no offset, such as Europe/Berlin.'}
                defaults: {type: string, description: JSON or YAML with the fields that a sale gets if it leaves them out.}
                prune: {type: string, description: A tag.}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Plan'}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/sales/{sale_id}/report:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    get:
      operationId: getReport
      summary: Who came, what they were told, the revenue and a timeline
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Report'}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/sales/{sale_id}/pause:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    post:
      operationId: pauseSale
      summary: Stop new purchases; with freeze, also the time to pay and the line
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                freeze: {type: boolean}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Sale'}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/sales/{sale_id}/resume:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    post:
      operationId: resumeSale
      summary: Undo a pause or a freeze
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Sale'}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/sales/{sale_id}/end:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    post:
      operationId: endSale
      summary: End the sale for good
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Sale'}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/sales/{sale_id}/rebuild:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    post:
      operationId: rebuildSale
      summary: Refill the sale in Redis from Postgres
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Sale'}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/sales/{sale_id}/stats:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    get:
      operationId: getStats
      summary: Live counts
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [state, stock, sold, backlog]
                properties:
                  state: {$ref: '#/components/schemas/State'}
                  stock: {type: integer}
                  sold: {type: integer}
                  refunded: {description: The part of sold that refunded orders keep. Absent while the database is away., type: integer}
                  backlog: {type: integer}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/sales/{sale_id}/orders:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    get:
      operationId: listOrders
      summary: A sale's stored orders
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      - {$ref: '#/components/parameters/limit'}
      - {$ref: '#/components/parameters/after'}
      - {$ref: '#/components/parameters/user_id'}
      - {$ref: '#/components/parameters/status'}
      - {$ref: '#/components/parameters/fulfillable'}
      - {$ref: '#/components/parameters/fulfil_reference'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [orders]
                properties:
                  orders:
                    type: array
                    items: {$ref: '#/components/schemas/Order'}
                  next: {type: string}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/sales/{sale_id}/fulfil:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    post:
      operationId: fulfilSale
      summary: Hand over all fulfillable orders of a sale
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [reference]
              properties:
                reference: {type: string}
                with_address: {type: boolean, description: Takes only the orders that have an address.}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [order_count]
                properties:
                  order_count: {type: integer}
                  repeated: {type: boolean, description: 'This reference had finished before, and took no further order.'}
                  left_count: {type: integer, description: 'Orders that stay fulfillable, because their provider refuses to say whether it still has the money.'}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/sales/{sale_id}/export:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    get:
      operationId: exportOrders
      summary: A sale's orders as CSV
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      - {$ref: '#/components/parameters/user_id'}
      - {$ref: '#/components/parameters/status'}
      - {$ref: '#/components/parameters/fulfillable'}
      - {$ref: '#/components/parameters/fulfil_reference'}
      - {name: raw, in: query, description: 'For programs: no apostrophes, and no byte-order mark.', schema: {type: boolean}}
      responses:
        '200':
          description: OK
          content:
            text/csv: {}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/tags/{tag}/export:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    get:
      operationId: exportOrdersOfTag
      summary: The orders of all sales that have a tag, as one CSV
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {name: tag, in: path, required: true, schema: {type: string}}
      - {$ref: '#/components/parameters/status'}
      - {$ref: '#/components/parameters/fulfillable'}
      - {$ref: '#/components/parameters/fulfil_reference'}
      - {name: raw, in: query, description: 'For programs: no apostrophes, and no byte-order mark.', schema: {type: boolean}}
      responses:
        '200':
          description: OK
          content:
            text/csv: {}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/sales/{sale_id}/events:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    get:
      operationId: listEvents
      summary: A sale's events, in order
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      - {$ref: '#/components/parameters/limit'}
      - {$ref: '#/components/parameters/after'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [events]
                properties:
                  events:
                    type: array
                    items: {$ref: '#/components/schemas/Event'}
                  next: {type: string}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/sales/{sale_id}/draw:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    get:
      operationId: getDrawWithUsers
      summary: A draw's record with user ids
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      - {$ref: '#/components/parameters/limit'}
      - {$ref: '#/components/parameters/after'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Draw'}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/sales/{sale_id}/audit:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    get:
      operationId: audit
      summary: Check the promises against both stores
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/sale_id'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Audit'}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/orders:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    get:
      operationId: listOrdersOfUser
      summary: Orders in all sales; user_id or search is required
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/limit'}
      - {$ref: '#/components/parameters/after'}
      - {$ref: '#/components/parameters/user_id'}
      - {$ref: '#/components/parameters/status'}
      - {$ref: '#/components/parameters/fulfillable'}
      - {$ref: '#/components/parameters/fulfil_reference'}
      - name: search
        in: query
        description: A user's id, an order's id, a payment's id or a payment's reference.
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [orders]
                properties:
                  orders:
                    type: array
                    items: {$ref: '#/components/schemas/Order'}
                  next: {type: string}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/orders/{order_id}:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    get:
      operationId: getOrder
      summary: An order
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/order_id'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Order'}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/orders/{order_id}/events:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    get:
      operationId: getHistory
      summary: An order's events
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/order_id'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [events]
                properties:
                  events:
                    type: array
                    items: {$ref: '#/components/schemas/Event'}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/orders/{order_id}/paid:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    post:
      operationId: reportPayment
      summary: Report money that the shop has taken
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/order_id'}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [reference]
              properties:
                reference: {type: string}
                amount: {$ref: '#/components/schemas/Money'}
                fees: {$ref: '#/components/schemas/Fees', description: "Those of the shop's own checkout. They replace the order's."}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Order'}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/orders/{order_id}/fulfil:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    post:
      operationId: fulfilOrder
      summary: Hand an order over for shipping
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/order_id'}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [reference]
              properties:
                reference: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Order'}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/orders/{order_id}/cancel:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    post:
      operationId: cancelOrder
      summary: Cancel an order
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/order_id'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Order'}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/orders/{order_id}/extend:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    post:
      operationId: extendOrder
      summary: Give a confirmed order more time to pay
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/order_id'}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [pay_by]
              properties:
                pay_by: {$ref: '#/components/schemas/Time'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Order'}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/orders/{order_id}/refund:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    post:
      operationId: refundOrder
      summary: Take a paid order back, or a part of it
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/order_id'}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                restock: {type: boolean, description: A whole refund needs it. In a partial one it applies to the items named.}
                key: {type: string, pattern: '^[A-Za-z0-9_-]{1,64}$', description: 'A partial refund needs it, and is safe to repeat by it.'}
                items: {$ref: '#/components/schemas/Units'}
                amount: {$ref: '#/components/schemas/Money', description: By default the price of the items.}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Order'}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/orders/{order_id}/shipping:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    put:
      operationId: correctShipping
      summary: Correct an order's address
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/order_id'}
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Shipping'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Order'}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/journal:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    get:
      operationId: listJournal
      summary: Every movement of money, oldest first
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/limit'}
      - {$ref: '#/components/parameters/after'}
      - {name: from, in: query, description: It is included., schema: {$ref: '#/components/schemas/Time'}}
      - {name: to, in: query, description: It is not included., schema: {$ref: '#/components/schemas/Time'}}
      - {name: sale_id, in: query, schema: {type: string}}
      - {name: tag, in: query, description: The sales that have it now., schema: {type: string}}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [entries]
                properties:
                  entries:
                    type: array
                    items: {$ref: '#/components/schemas/JournalEntry'}
                  next: {type: string}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/refunds:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    get:
      operationId: listRefunds
      summary: Money still owed
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/limit'}
      - {$ref: '#/components/parameters/after'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [refunds]
                properties:
                  refunds:
                    type: array
                    items: {$ref: '#/components/schemas/Refund'}
                  next: {type: string}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/payments/{payment_id}/refunded:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    post:
      operationId: reportRefund
      summary: Report that owed money has gone back
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/payment_id'}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                reference: {type: string}
                amount: {$ref: '#/components/schemas/Money', description: It must be all that is owed.}
                refund_id: {type: string, description: A partial refund needs it.}
                sent_by_hand: {type: boolean, description: It must be true for a payment at Stripe or Alipay.}
      responses:
        '200':
          description: The order or, for unknown money, its entry
          content:
            application/json:
              schema:
                anyOf: [{$ref: '#/components/schemas/Order'}, {$ref: '#/components/schemas/Refund'}]
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/webhooks:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    get:
      operationId: listWebhooks
      summary: Webhooks that are pending or given up
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/limit'}
      - {$ref: '#/components/parameters/after'}
      - {$ref: '#/components/parameters/status'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [webhooks]
                properties:
                  webhooks:
                    type: array
                    items: {$ref: '#/components/schemas/Webhook'}
                  next: {type: string}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/webhooks/retry:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    post:
      operationId: retryWebhooks
      summary: Send one webhook again, or all
      tags: [admin]
      security:
      - admin: []
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                id: {type: string}
                sale_id: {type: string, description: Also sends that sale's events from before the URL was first set.}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [queued]
                properties:
                  queued: {type: integer}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/me:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    get:
      operationId: getMe
      summary: The caller's name and role
      tags: [admin]
      security:
      - admin: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Operator'}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/operators:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    get:
      operationId: listOperators
      summary: All operators but the built-in admin
      tags: [admin]
      security:
      - admin: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [operators]
                properties:
                  operators:
                    type: array
                    items: {$ref: '#/components/schemas/Operator'}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: addOperator
      summary: Make a token, which ends any that the name had
      tags: [admin]
      security:
      - admin: []
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [name, role]
              properties:
                name: {type: string}
                role: {$ref: '#/components/schemas/Role'}
      responses:
        '201':
          description: Created
          content:
            application/json:
              schema:
                type: object
                required: [name, role, token]
                properties:
                  name: {type: string}
                  role: {$ref: '#/components/schemas/Role'}
                  token: {type: string}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/operators/{name}:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    delete:
      operationId: removeOperator
      summary: End an operator's token
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
      responses:
        '204': {description: 'Gone, or there was none'}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/log:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    get:
      operationId: listLog
      summary: Who did what
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/limit'}
      - {$ref: '#/components/parameters/after'}
      - {name: operator, in: query, schema: {type: string}}
      - {name: target, in: query, schema: {type: string}}
      - {name: about, in: query, description: 'As target, and for a sale also the entries of its orders.', schema: {type: string}}
      - {name: sort, in: query, schema: {type: string, enum: [oldest, newest], default: oldest}}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [entries]
                properties:
                  entries:
                    type: array
                    items: {$ref: '#/components/schemas/LogEntry'}
                  next: {type: string}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/blocks:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    get:
      operationId: listBlocks
      summary: The blocked users
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {$ref: '#/components/parameters/limit'}
      - {$ref: '#/components/parameters/after'}
      - {$ref: '#/components/parameters/user_id'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [blocks]
                properties:
                  blocks:
                    type: array
                    items: {$ref: '#/components/schemas/Block'}
                  next: {type: string}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/blocks/{user_id}:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    put:
      operationId: blockUser
      summary: Refuse a user's new purchases, and cancel their waiting orders
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {name: user_id, in: path, required: true, schema: {type: string}}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Block'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: unblockUser
      summary: Undo a block
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {name: user_id, in: path, required: true, schema: {type: string}}
      responses:
        '204': {description: 'Gone, or there was none'}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/users/{user_id}/erase:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    post:
      operationId: eraseUser
      summary: Remove a user's id and addresses from both stores
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {name: user_id, in: path, required: true, schema: {type: string}}
      - {$ref: '#/components/parameters/force'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [order_count]
                properties:
                  order_count: {type: integer}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/sales/{sale_id}/erase:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    post:
      operationId: eraseSale
      summary: Remove the ids and addresses of an ended sale's buyers, except those who would be refused or need force
      tags: [admin]
      security:
      - admin: []
      parameters:
      - {name: sale_id, in: path, required: true, schema: {type: string}}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [buyer_count, order_count, left_count, left]
                properties:
                  buyer_count: {type: integer, description: The buyers whom this erasure has erased.}
                  order_count: {type: integer, description: Their orders.}
                  left_count: {type: integer, description: The buyers who stay.}
                  left:
                    description: Those by reason. Each counts under one.
                    type: object
                    propertyNames: {enum: [blocked, unpaid, owed, unfulfilled, disputed, webhook_pending, webhook_stalled]}
                    additionalProperties: {type: integer}
        default: {$ref: '#/components/responses/Error'}
  /v1/admin/demo/crowd:
    servers:
    - {url: 'http://127.0.0.1:8081'}
    post:
      operationId: sendCrowd
      summary: 'Demo only: send in simulated buyers'
      tags: [admin]
      security:
      - admin: []
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [sale_id]
              properties:
                sale_id: {type: string}
                buyers: {type: integer}
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                type: object
                required: [sale_id, buyers]
                properties:
                  sale_id: {type: string}
                  buyers: {type: integer}
        default: {$ref: '#/components/responses/Error'}
webhooks:
  event:
    post:
      summary: An event, signed in the Standard Webhooks format
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Event'}
      responses:
        2XX: {description: Acknowledged}
components:
  securitySchemes:
    buyer: {type: http, scheme: bearer, bearerFormat: JWT}
    admin: {type: http, scheme: bearer}
  parameters:
    sale_id:
      name: sale_id
      in: path
      required: true
      schema: {type: string}
    order_id:
      name: order_id
      in: path
      required: true
      schema: {type: string}
    payment_id:
      name: payment_id
      in: path
      required: true
      schema: {type: string}
    provider:
      name: provider
      in: path
      required: true
      schema: {type: string}
    after:
      name: after
      in: query
      schema: {type: string}
    user_id:
      name: user_id
      in: query
      schema: {type: string}
    status:
      name: status
      in: query
      schema: {type: string}
    ticket:
      name: ticket
      in: query
      schema: {type: string}
    limit:
      name: limit
      in: query
      schema: {type: integer, minimum: 1, maximum: 1000, default: 100}
    fulfillable:
      name: fulfillable
      in: query
      schema: {type: boolean}
    fulfil_reference:
      name: fulfil_reference
      in: query
      schema: {type: string, minLength: 1}
    force:
      name: force
      in: query
      description: Lets pass what would get needs_force.
      schema: {type: boolean}
    Flashgate-Source:
      name: Flashgate-Source
      in: header
      description: Says that the sale comes from a file, which must not undo an edit that was made in another way.
      schema: {type: string, enum: [file]}
    Idempotency-Key:
      name: Idempotency-Key
      in: header
      schema: {type: string}
  responses:
    Error:
      description: A refusal
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Error'}
  schemas:
    Time: {$ref: websocket.schema.json#/$defs/Time}
    Money: {$ref: websocket.schema.json#/$defs/Money}
    Metadata: {$ref: websocket.schema.json#/$defs/Metadata}
    Sale: {$ref: websocket.schema.json#/$defs/Sale}
    State: {$ref: websocket.schema.json#/$defs/State}
    Order: {$ref: websocket.schema.json#/$defs/Order}
    Payment: {$ref: websocket.schema.json#/$defs/Payment}
    Shipping: {$ref: websocket.schema.json#/$defs/Shipping}
    Units: {$ref: websocket.schema.json#/$defs/Units}
    Fees: {$ref: websocket.schema.json#/$defs/Fees}
    Error: {$ref: websocket.schema.json#/$defs/Error}
    Role: {type: string, enum: [viewer, support, admin]}
    Operator:
      type: object
      required: [name, role]
      properties:
        name: {type: string}
        role: {$ref: '#/components/schemas/Role'}
        created_at: {$ref: '#/components/schemas/Time'}
    Block:
      type: object
      required: [user_id, created_at]
      properties:
        user_id: {type: string}
        created_at: {$ref: '#/components/schemas/Time'}
    LogEntry:
      type: object
      required: [id, at, operator, action, target]
      properties:
        id: {type: string}
        at: {$ref: '#/components/schemas/Time'}
        operator: {type: string}
        action:
          type: string
          description: The word before the dot says what the target is.
          examples: [sale.create, sale.edit, sale.pause, sale.freeze, sale.resume, sale.end, sale.rebuild, sale.delete,
            sale.fulfil, sale.erase, order.fulfil, order.paid, order.cancel, order.extend, order.shipping, order.refund, order.refund_sent, webhook.retry,
            user.block, user.unblock, user.erase, operator.add, operator.remove]
        target: {type: string, description: 'The id of the sale, order, webhook or user, or the name of the operator.'}
        sale_id: {type: string, description: 'The sale, if the target is an order.'}
        changes:
          type: array
          items: {$ref: '#/components/schemas/FieldChange'}
    FieldChange:
      type: object
      required: [field]
      properties:
        field: {type: string, description: 'Such as price, or variants.m.stock.'}
        from: {description: Any JSON value. It is absent if the field was unset.}
        to: {description: Any JSON value. It is absent if the field is now unset.}
    Plan:
      type: object
      required: [sales, missing]
      properties:
        sales:
          type: array
          items:
            type: object
            required: [sale]
            properties:
              sale: {$ref: '#/components/schemas/Sale'}
              row: {type: integer, description: Where the sale starts in a sheet.}
              current: {$ref: '#/components/schemas/Sale'}
              changes:
                type: array
                items: {$ref: '#/components/schemas/FieldChange'}
              refusal:
                description: What a PUT of this sale from a file would be answered now, unless it would be accepted.
                type: object
                required: [code, message]
                properties:
                  code: {type: string}
                  message: {type: string}
        missing:
          description: The sales with the tag to prune that the file lacks.
          type: array
          items:
            type: object
            required: [sale, has_orders]
            properties:
              sale: {$ref: '#/components/schemas/Sale'}
              has_orders: {type: boolean}
    SaleAndState:
      type: object
      required: [sale, state]
      properties:
        sale: {$ref: '#/components/schemas/Sale'}
        state: {$ref: '#/components/schemas/State'}
        claims: {$ref: websocket.schema.json#/$defs/Claims}
    Outcomes:
      description: Attempts by the order's first status (reserved or waiting) or the error's code. An outcome that never happened is absent.
      type: object
      additionalProperties: {type: integer}
    Report:
      type: object
      required: [visitors, buyers, attempts, variants, revenue, currency, timeline]
      properties:
        visitors: {type: integer, description: Signed-in users who watched or tried}
        buyers: {type: integer, description: Users who tried}
        attempts: {$ref: '#/components/schemas/Outcomes'}
        variants:
          description: Empty for a sale without variants.
          type: array
          items:
            type: object
            required: [id, attempts, wanted_by]
            properties:
              id: {type: string}
              wanted_by: {type: integer, description: 'Users who tried it, named it first or sent want, within 2%'}
              attempts: {$ref: '#/components/schemas/Outcomes'}
        revenue: {$ref: '#/components/schemas/Money'}
        currency: {type: string}
        timeline:
          description: Oldest first. A point covers span_ms from at, and has the attempts made in that time and the units at its end.
            Between two points nothing moved.
          type: array
          maxItems: 2000
          items:
            type: object
            required: [at, span_ms, remaining, unpaid, paid, attempts]
            properties:
              at: {$ref: '#/components/schemas/Time'}
              span_ms: {type: integer}
              remaining: {type: integer}
              unpaid: {type: integer}
              paid: {type: integer}
              attempts: {type: integer}
    Event:
      type: object
      required: [id, type, timestamp, data]
      properties:
        id: {type: string}
        type: {type: string}
        timestamp: {$ref: '#/components/schemas/Time'}
        data:
          type: object
          required: [order]
          properties:
            order: {$ref: '#/components/schemas/Order'}
            payment_id: {type: string}
            refund_id: {type: string}
            variant_title: {type: string, description: 'Of the first item, as is the metadata.'}
            item_metadata:
              description: By variant, for an order of several items.
              type: object
              additionalProperties: {$ref: '#/components/schemas/Metadata'}
            metadata: {$ref: '#/components/schemas/Metadata'}
    Draw:
      description: units is what was drawn for, by variant; a plain sale's one variant has an empty id. Only the admin route has user_id.
        Entries are listed from the seal on, and have a rank and a ticket once the draw is made.
      type: object
      required: [sale_id, draw_at, ticket_rule, tickets]
      properties:
        sale_id: {type: string}
        ticket_rule: {type: string, enum: [order_id, user_id], description: The id from which tickets are made.}
        draw_chain: {$ref: websocket.schema.json#/$defs/Chain}
        draw_round: {type: integer}
        draw_entries_hash: {type: string}
        draw_signature: {type: string}
        draw_randomness: {type: string}
        removed: {type: array, items: {type: string}, description: Orders that the shop took out before the seal. They follow the last ticket.}
        removed_count: {type: integer}
        draw_at: {$ref: '#/components/schemas/Time'}
        draw_seed_hash: {type: string}
        tickets:
          type: array
          items:
            type: object
            required: [order_id, quantity, won]
            properties:
              rank: {type: integer}
              ticket: {type: string}
              quantity: {type: integer}
              won: {type: boolean}
              alternatives: {$ref: websocket.schema.json#/$defs/Alternatives}
              won_variant_id: {type: string, description: Set if it won one of its alternatives.}
              expired: {type: boolean, description: "Its order got units, and was not paid in time."}
              cancelled: {type: boolean, description: The shop has cancelled or refunded its order since the seal.}
              items: {$ref: '#/components/schemas/Units'}
              variant_id: {type: string}
              user_id: {type: string}
              order_id: {type: string}
        draw_seed: {type: string}
        entries: {type: integer}
        units:
          type: object
          additionalProperties: {type: integer}
        pools:
          description: The units that those variants shared.
          type: object
          additionalProperties:
            type: object
            required: [units, variants]
            properties:
              units: {type: integer}
              variants: {type: array, items: {type: string}}
        next: {type: string}
    JournalEntry:
      type: object
      required: [id, at, kind, sale_id, order_id, payment_id, provider, amount, currency, reference]
      properties:
        id: {type: string}
        at: {$ref: '#/components/schemas/Time'}
        kind: {type: string, examples: [charge, refund, refund_failed, chargeback]}
        sale_id: {type: string}
        order_id: {type: string}
        payment_id: {type: string}
        provider: {type: string}
        amount: {type: integer, description: In minor units. Money that leaves is negative.}
        currency: {type: string}
        reference: {type: string, description: "The refund's own where it has one, and otherwise the payment's."}
    Refund:
      type: object
      required: [payment_id, order_id, sale_id, provider, amount, currency, attempts]
      properties:
        payment_id: {type: string}
        order_id: {type: string}
        sale_id: {type: string}
        provider: {type: string}
        amount: {$ref: '#/components/schemas/Money'}
        currency: {type: string}
        attempts: {type: integer}
        refund_id: {type: string, description: Set for a partial refund. The amount is then that part.}
        reference: {type: string}
        last_error: {type: string}
        unknown: {type: boolean, description: 'The database has no such payment, so order_id and sale_id may be empty or name nothing.'}
    Webhook:
      type: object
      required: [id, sale_id, status, queued_at, attempts]
      properties:
        id: {type: string}
        sale_id: {type: string}
        status: {type: string}
        type: {type: string}
        order_id: {type: string}
        timestamp: {$ref: '#/components/schemas/Time'}
        queued_at: {$ref: '#/components/schemas/Time'}
        attempts: {type: integer}
        next_attempt_at: {$ref: '#/components/schemas/Time'}
        last_error: {type: string}
    Audit:
      type: object
      required: [sale_id, ok, violations, counts, owed]
      properties:
        sale_id: {type: string}
        ok: {type: boolean}
        violations:
          type: array
          items:
            type: object
            required: [promise, message]
            properties:
              promise: {type: integer}
              message: {type: string}
        counts:
          type: object
          additionalProperties: {type: integer}
        owed:
          type: array
          items: {$ref: '#/components/schemas/Refund'}
    Status:
      type: object
      description: The fields that are not required are missing only with partial=true, while the database is away.
      required: [program_version, demo, providers, connections, stores]
      properties:
        late_draws:
          description: Sealed draws whose round of the beacon is more than 5 s late.
          type: array
          items:
            type: object
            required: [sale_id, round, due_at]
            properties:
              sale_id: {type: string}
              round: {type: integer}
              due_at: {$ref: '#/components/schemas/Time'}
        clock_skew_ms: {type: integer, description: "How far Redis's clock is ahead of the database's. It is absent within a second."}
        stores:
          type: array
          items:
            type: object
            required: [name, state]
            properties:
              name: {type: string, enum: [redis, database]}
              state:
                type: string
                enum: [up, refusing, down]
                description: Whether it takes this node's writes. One that is refusing answers, but is full, a replica or read-only.
              reason: {type: string, description: Why it is not up.}
              since: {$ref: '#/components/schemas/Time'}
        program_version: {type: string}
        demo: {type: boolean}
        providers:
          type: array
          items: {type: string}
        payment_providers:
          description: The providers that take calls, as all nodes together see them.
          type: array
          items:
            type: object
            required: [name, state, waiting_count, longest_wait_ms]
            properties:
              name: {type: string}
              state: {type: string, examples: [up, down, refusing]}
              reason: {type: string}
              since: {$ref: '#/components/schemas/Time'}
              waiting_count: {type: integer}
              longest_wait_ms: {type: integer}
        connections: {type: integer}
        order_backlog: {type: integer}
        relay_backlog: {type: integer}
        webhook_backlog: {type: integer}
        webhooks_failing: {type: integer}
        webhooks_given_up: {type: integer}
        owed:
          type: array
          items:
            type: object
            required: [currency, amount, payment_count]
            properties:
              currency: {type: string}
              amount: {$ref: '#/components/schemas/Money'}
              payment_count: {type: integer}
