openapi: 3.1.0
info:
  title: Sluice
  version: "1"
  description: |
    Any instance serves data for the entire deployment. Timestamps are milliseconds since the epoch.
    A POST takes a JSON object of at most 64 KiB, or 10 MB for policies. An unknown, repeated or
    null argument is rejected. A response may gain fields in a later release.
servers:
  - url: http://127.0.0.1:8080
security:
  - token: []
  - {}

paths:
  /api/overview:
    get:
      operationId: overview
      summary: Get the traffic, backlog, heaviest tenants and instances
      parameters:
        - {name: seconds, in: query, description: The length of the time series, schema: {type: integer, minimum: 0, maximum: 3600, default: 300}}
      responses:
        "200": {description: The deployment's overview, content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/tenants:
    get:
      operationId: tenants
      summary: List the tenants that are busiest, have a backlog, are paused or have an override
      parameters:
        - {name: search, in: query, description: A substring of the tenant name, schema: {type: string}}
        - {name: sort, in: query, schema: {enum: [offered, waiting], default: offered}}
        - {name: paused, in: query, description: Only paused tenants, schema: {type: boolean}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
      responses:
        "200": {description: The tenants, content: {application/json: {schema: {$ref: "#/components/schemas/Listing"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/tenant:
    get:
      operationId: tenant
      summary: Get one tenant by name, even an idle one
      parameters:
        - {name: tenant, in: query, required: true, schema: {$ref: "#/components/schemas/Name"}}
      responses:
        "200": {description: The tenant, content: {application/json: {schema: {$ref: "#/components/schemas/Tenant"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/tenant/pause:
    post:
      operationId: pause
      summary: Hold a tenant's events until it is resumed
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [tenant]
              properties:
                tenant: {$ref: "#/components/schemas/Name"}
                by: {$ref: "#/components/schemas/By"}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/tenant/resume:
    post:
      operationId: resume
      summary: End a pause that an operator, a dead letter or a send-back caused
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                tenant: {$ref: "#/components/schemas/Name"}
                all: {type: boolean, description: Resume every tenant. Excludes `tenant`}
                by: {$ref: "#/components/schemas/By"}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/tenant/override:
    post:
      operationId: override
      summary: Override a tenant's limit for a duration
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [tenant, rate, for]
              properties:
                tenant: {$ref: "#/components/schemas/Name"}
                rate: {type: string, examples: [500/s]}
                for: {type: string, examples: [1h]}
                burst: {type: [string, integer]}
                algorithm: {type: string}
                cost: {type: string}
                by: {$ref: "#/components/schemas/By"}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/tenant/clear-override:
    post:
      operationId: clearOverride
      summary: Remove a tenant's override before it expires
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [tenant]
              properties:
                tenant: {$ref: "#/components/schemas/Name"}
                by: {$ref: "#/components/schemas/By"}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/tenant/purge:
    post:
      operationId: purge
      summary: Move a tenant's backlog to the dead-letter topic
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [tenant, confirm]
              properties:
                tenant: {$ref: "#/components/schemas/Name"}
                confirm: {const: true}
                by: {$ref: "#/components/schemas/By"}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/tenant/reset:
    post:
      operationId: reset
      summary: Refill every balance of a tenant and of its subkeys, and cancel their debt
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [tenant]
              properties:
                tenant: {$ref: "#/components/schemas/Name"}
                by: {$ref: "#/components/schemas/By"}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/policies:
    get:
      operationId: policies
      summary: Get one version of the policies
      parameters:
        - {name: version, in: query, description: Defaults to the active version, schema: {type: integer, minimum: 1}}
      responses:
        "200": {description: The version, content: {application/json: {schema: {$ref: "#/components/schemas/Policies"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/policies/history:
    get:
      operationId: history
      summary: List the retained versions, newest first
      responses:
        "200": {description: The versions, content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/policies/apply:
    post:
      operationId: apply
      summary: Publish policies as the next version
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [yaml]
              properties:
                yaml: {type: string, description: A YAML document with a `policies` key. Environment variables are not available in it}
                ifVersion: {type: integer, description: Fail with 409 unless this version is active}
                dryRun: {type: boolean}
                note: {type: string, description: A comment to store with the version}
                by: {$ref: "#/components/schemas/By"}
      responses:
        "200": {$ref: "#/components/responses/Change"}
        default: {$ref: "#/components/responses/Error"}
  /api/policies/rollback:
    post:
      operationId: rollback
      summary: Publish an earlier version's policies as the next version
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                version: {type: integer, description: Defaults to the newest version that differs from the active one}
                ifVersion: {type: integer, description: Fail with 409 unless this version is active}
                dryRun: {type: boolean}
                note: {type: string, description: A comment to store with the version}
                by: {$ref: "#/components/schemas/By"}
      responses:
        "200": {$ref: "#/components/responses/Change"}
        default: {$ref: "#/components/responses/Error"}
  /api/redrive:
    post:
      operationId: redrive
      summary: Redrive dead letters for about one second. Repeat the request with the returned cursor until `remaining` is 0
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                tenant: {$ref: "#/components/schemas/Name"}
                reason: {enum: [over-limit, blocked, too-large, expired, backlog-full, no-tenant, bad-cost, purged, attempts-exhausted, unknown-source]}
                dryRun: {type: boolean}
                cursor: {type: object}
                by: {$ref: "#/components/schemas/By"}
      responses:
        "200": {$ref: "#/components/responses/RedriveStep"}
        default: {$ref: "#/components/responses/Error"}
  /api/instance:
    get:
      operationId: instance
      summary: Get the report of this instance only. It is for use between instances, and its format may change
      parameters:
        - {name: id, in: query, schema: {type: string}}
        - {name: tenant, in: query, schema: {$ref: "#/components/schemas/Name"}}
        - {name: search, in: query, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer}}
        - {name: seconds, in: query, schema: {type: integer}}
      responses:
        "200": {description: The instance report, content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      operationId: metrics
      summary: Get this instance's metrics
      responses:
        "200": {description: The Prometheus text format, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /health/live:
    get:
      operationId: live
      summary: Whether this instance is live
      security: []
      responses:
        "200": {description: Live}
        "503": {description: Not live}
  /health/ready:
    get:
      operationId: ready
      summary: Whether this instance is ready
      security: []
      responses:
        "200": {description: Ready}
        "503": {description: Not ready}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: The value of SLUICE_HTTP_TOKEN. It is required unless the instance listens on loopback and has no token

  responses:
    Error:
      description: |
        400: invalid argument or policy. 401: missing or invalid token. 403: disallowed Host or Origin, or the API is disabled.
        404: unknown version. 409: version conflict, or live edits are disabled. 413: body too large. 415: body is not JSON.
        429: too many concurrent requests. 503: Kafka or the tenant's partition did not respond.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Done: {description: The change has been written to Kafka, content: {application/json: {schema: {$ref: "#/components/schemas/Done"}}}}
    Change: {description: The result of the change or dry run, content: {application/json: {schema: {$ref: "#/components/schemas/Change"}}}}
    RedriveStep: {description: The result of this step, content: {application/json: {schema: {$ref: "#/components/schemas/RedriveStep"}}}}

  schemas:
    Name:
      type: string
      description: A tenant name of at most 1024 bytes, in which `\xNN` escapes a byte. The empty name is the shared tenant of events that have none
    By:
      type: string
      description: The requester's name, for the log and the history. It is not authenticated
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string, description: One line per cause}
    Done:
      type: object
      required: [changed, tenant, message]
      properties:
        changed: {type: boolean}
        tenant: {$ref: "#/components/schemas/Name"}
        message: {type: string}
    Change:
      type: object
      required: [applied, from, version, diff]
      properties:
        applied: {type: boolean}
        from: {type: integer}
        version: {type: integer, description: The active version after the request}
        diff: {type: string, description: "A unified diff, or empty if the policies are equal"}
    RedriveStep:
      type: object
      required: [sent, tooLarge, read, remaining, cursor]
      properties:
        sent: {type: integer}
        tooLarge: {type: integer, description: Dead letters skipped for their size. A redrive sends them after the retry topic's max.message.bytes is raised}
        read: {type: integer, description: The number of offsets read}
        remaining: {type: integer, description: The number of offsets left to read}
        cursor: {type: object}
    Policies:
      type: object
      required: [version, timeMs, by, note, inForce, locked, yaml, diff]
      properties:
        version: {type: integer}
        timeMs: {type: integer}
        by: {type: string}
        note: {type: string}
        inForce: {type: boolean}
        locked: {type: boolean, description: Whether live edits are disabled}
        yaml: {type: string}
        diff: {type: [string, "null"], description: The diff from the previous version}
    History:
      type: object
      required: [inForce, versions]
      properties:
        inForce: {type: integer}
        versions: {type: array, items: {$ref: "#/components/schemas/Version"}}
    Version:
      type: object
      required: [version, timeMs, by, note]
      properties:
        version: {type: integer}
        timeMs: {type: integer}
        by: {type: string}
        note: {type: string}
    Overview:
      type: object
      required: [deployment, topics, timeMs, policyVersion, current, totals, oldestAgeMs, pausedTenants, inputLag, downstream, series, heaviest, instances, problems, coverage]
      properties:
        deployment: {type: string}
        topics: {type: object, additionalProperties: {type: string}, description: The output topic of each input topic}
        timeMs: {type: integer}
        policyVersion: {type: integer}
        current: {$ref: "#/components/schemas/Point"}
        totals: {$ref: "#/components/schemas/Totals"}
        oldestAgeMs: {type: integer}
        pausedTenants: {type: integer}
        inputLag: {type: [integer, "null"], description: The number of unread input offsets}
        downstream: {oneOf: [{$ref: "#/components/schemas/Downstream"}, {type: "null"}], description: "Null if no cap or breaker is configured, or if the coordinator does not respond"}
        series: {$ref: "#/components/schemas/Series"}
        heaviest: {type: array, items: {$ref: "#/components/schemas/Tenant"}}
        instances: {type: array, items: {$ref: "#/components/schemas/Instance"}}
        problems: {type: array, items: {type: string}}
        coverage: {$ref: "#/components/schemas/Coverage"}
    Listing:
      type: object
      required: [tenants, more, coverage]
      properties:
        tenants: {type: array, items: {$ref: "#/components/schemas/Tenant"}}
        more: {type: boolean}
        coverage: {$ref: "#/components/schemas/Coverage"}
    Coverage:
      type: object
      required: [complete, partitions, missing, causes]
      properties:
        complete: {type: boolean, description: "If false, the values exclude the missing partitions"}
        partitions: {type: integer}
        missing: {type: array, items: {type: integer}}
        causes: {type: array, items: {type: string}}
    Totals:
      type: object
      required: [waitingTenants, waitingEvents, waitingBytes, dropped, deadLettered, lost, ignored]
      properties:
        waitingTenants: {type: integer}
        waitingEvents: {type: integer}
        waitingBytes: {type: integer}
        dropped: {type: integer, description: "Counted since the first start, as are deadLettered, lost and ignored"}
        deadLettered: {type: integer}
        lost: {type: integer}
        ignored: {type: integer}
    Series:
      type: object
      required: [stepMs, points]
      properties:
        stepMs: {type: integer}
        points: {type: array, items: {$ref: "#/components/schemas/Point"}, description: Oldest first}
    Point:
      type: object
      required: [offered, released, refused, waiting, cap, capUsed]
      properties:
        offered: {type: number, description: "Events per second, as are released and refused"}
        released: {type: number}
        refused: {type: number, description: Dropped or dead-lettered}
        waiting: {type: integer}
        cap: {type: [number, "null"], description: "The downstream's cap in cost units per second, as is capUsed"}
        capUsed: {type: [number, "null"]}
    Downstream:
      type: object
      required: [state, cap, maxCap, cost, used, share, lag, load, signalMissing]
      properties:
        state: {enum: [full, warming-up, adapted, breaker-open]}
        cap: {type: [number, "null"], description: "Cost units per second, as are the other rates. Null if there is no cap and the breaker is closed"}
        maxCap: {type: [number, "null"]}
        cost: {type: string}
        used: {type: number}
        share: {type: [number, "null"], description: The fair share of a tenant of weight 1. Null while demand is below the cap}
        lag: {type: [number, "null"]}
        load: {type: [number, "null"], description: The value of the Prometheus query}
        signalMissing: {type: boolean}
    Instance:
      type: object
      required: [id, address, ready, policyVersion, partitions, silence]
      properties:
        id: {type: string}
        address: {type: string}
        ready: {type: [boolean, "null"]}
        policyVersion: {type: [integer, "null"]}
        partitions: {type: array, items: {type: integer}}
        silence: {type: [string, "null"], description: The error if the instance did not respond}
    Tenant:
      type: object
      required: [name, partition, policy, plan, limits, heldBy, pausedAfter, resumesInMs, share, waitingEvents, waitingBytes, oldestAgeMs, drainMs, rates, subkeys, shadow, pause, override]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        partition: {type: integer}
        policy: {type: string}
        plan: {type: [string, "null"]}
        limits: {type: array, items: {$ref: "#/components/schemas/Balance"}}
        heldBy: {enum: [nothing, limit, retry-topic, pause, dead-letter, blocked, purge, cap, breaker, send-back]}
        pausedAfter: {type: [string, "null"], description: The reason of the dead letter that paused the tenant}
        resumesInMs: {type: [integer, "null"], description: The remaining duration of a send-back's pause}
        share: {type: [number, "null"], description: "The tenant's fair share per second, while the cap holds the tenant"}
        waitingEvents: {type: integer}
        waitingBytes: {type: integer}
        oldestAgeMs: {type: integer}
        drainMs: {type: [integer, "null"], description: The time to drain the backlog without new events. Null if it is not draining}
        rates: {oneOf: [{$ref: "#/components/schemas/Rates"}, {type: "null"}]}
        subkeys: {oneOf: [{$ref: "#/components/schemas/Subkeys"}, {type: "null"}]}
        shadow: {oneOf: [{$ref: "#/components/schemas/Shadow"}, {type: "null"}]}
        pause: {oneOf: [{$ref: "#/components/schemas/Pause"}, {type: "null"}]}
        override: {oneOf: [{$ref: "#/components/schemas/Override"}, {type: "null"}]}
    Balance:
      type: object
      required: [limit, balance, capacity, binds]
      properties:
        limit: {type: string}
        balance: {type: integer}
        capacity: {type: integer}
        binds: {type: boolean, description: "Whether the tenant waits for this limit, or will reach it first. No limit binds while all are full, or while the cap or a subkey limit holds the tenant"}
    Rates:
      type: object
      required: [offered, released, refused, wouldHold]
      properties:
        offered: {type: number, description: "Events per second over the last 10 s, as are the other rates"}
        released: {type: number}
        refused: {type: number}
        wouldHold: {type: number, description: Events that the shadow limits would have held}
    Subkeys:
      type: object
      required: [limits, waiting, largest]
      properties:
        limits: {type: array, items: {type: string}, description: The limits that have a `per` setting}
        waiting: {type: integer, description: The number of subkeys with a backlog}
        largest: {type: array, items: {$ref: "#/components/schemas/Subkey"}}
    Subkey:
      type: object
      required: [name, waitingEvents]
      properties:
        name: {type: string}
        waitingEvents: {type: integer}
    Shadow:
      type: object
      required: [limits, waitingEvents, delayMs]
      properties:
        limits: {type: array, items: {type: string}}
        waitingEvents: {type: integer}
        delayMs: {type: integer}
    Pause:
      type: object
      required: [by, sinceMs]
      properties:
        by: {type: string}
        sinceMs: {type: integer}
    Override:
      type: object
      required: [by, untilMs, limit]
      properties:
        by: {type: string}
        untilMs: {type: integer}
        limit: {type: object, additionalProperties: {type: string}}
