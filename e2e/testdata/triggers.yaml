# Valid triggers, which TestTriggersAgainstTheOperator mutates.
#
#   address   never mutated, so that the operator dials only the test's own servers: $URL and $ADDRESS are an HTTP server,
#             $HOST and $PORT one that hangs up, and $REDIS is Redis. No parameter below may lead anywhere else, and no
#             scaler may be a cloud's.
#   metadata  the rest of a valid trigger
#   optional  a valid value for other parameters
#   auth      the parameters of its authentication
#   reached   for a scaler that connects while it is built: part of its error once it has accepted its parameters
- type: activemq
  address: {managementEndpoint: $ADDRESS}
  metadata: {destinationName: jobs, brokerName: main, targetQueueSize: "5"}
  optional: {activationTargetQueueSize: "1"}
  auth: [username, password]
- type: apache-kafka
  address: {bootstrapServers: "$HOST:$PORT"}
  metadata: {consumerGroup: workers, topic: jobs, lagThreshold: "5"}
  optional: {offsetResetPolicy: earliest, allowIdleConsumers: "true", limitToPartitionsWithLag: "true", partitionLimitation: "1,3-4", sasl: plaintext}
- type: arangodb
  address: {endpoints: $URL}
  metadata: {dbName: shop, collection: jobs, query: RETURN 1, queryValue: "5"}
  optional: {connectionLimit: "2", unsafeSsl: "true", authModes: basic}
- type: artemis-queue
  address: {managementEndpoint: $ADDRESS}
  metadata: {queueName: jobs, brokerName: main, brokerAddress: jobs, queueLength: "5"}
  optional: {activationQueueLength: "1", unsafeSsl: "true"}
  auth: [username, password]
- type: beanstalkd
  address: {server: "$HOST:$PORT"}
  metadata: {tube: jobs, value: "5", timeout: 5s}
  optional: {includeDelayed: "true", activationValue: "1"}
  reached: dial tcp
- type: cpu
  metricType: Utilization
  metadata: {value: "50"}
  optional: {containerName: app, type: Utilization}
- type: cron
  metadata: {timezone: Europe/Lisbon, start: 0 7 * * *, end: 0 19 * * *, desiredReplicas: "2"}
- type: elasticsearch
  address: {addresses: $URL}
  metadata: {index: jobs, searchTemplateName: waiting, valueLocation: hits.total.value, targetValue: "5"}
  optional: {query: "{}", ignoreNullValues: "true", activationTargetValue: "1"}
  auth: [username, password]
- type: etcd
  address: {endpoints: "$HOST:$PORT"}
  metadata: {watchKey: jobs, value: "5"}
  optional: {watchProgressNotifyInterval: "60", activationValue: "1"}
- type: forgejo-runner
  address: {address: $URL}
  metadata: {labels: linux, global: "true"}
  auth: [token]
- type: graphite
  address: {serverAddress: $URL}
  metadata: {query: jobs.waiting, queryTime: -1min, threshold: "5"}
  optional: {activationThreshold: "1", authMode: basic}
- type: ibmmq
  address: {host: $URL}
  metadata: {queueName: jobs, queueDepth: "5"}
  optional: {operation: sum, unsafeSsl: "true"}
  auth: [username, password]
- type: influxdb
  address: {serverURL: $URL}
  metadata: {organizationName: shop, query: buckets(), thresholdValue: "5"}
  optional: {influxVersion: "3", unsafeSsl: "true", authToken: open}
  auth: [authToken]
- type: kafka
  address: {bootstrapServers: "$HOST:$PORT"}
  metadata: {consumerGroup: workers, topic: jobs, lagThreshold: "5"}
  optional:
    {offsetResetPolicy: earliest, allowIdleConsumers: "true", limitToPartitionsWithLag: "true", ensureEvenDistributionOfPartitions: "true",
    partitionLimitation: "1,3-4", version: 3.6.0, sasl: plaintext, activationLagThreshold: "1"}
  reached: available brokers
- type: kubernetes-resource
  metadata: {resourceKind: ConfigMap, resourceName: load, key: jobs, targetValue: "5"}
  optional: {format: json, valueLocation: waiting, valueType: int64}
- type: kubernetes-workload
  metadata: {podSelector: app=web, value: "1"}
  optional: {activationValue: "1", groupByNode: "true"}
- type: loki
  address: {serverAddress: $URL}
  metadata: {query: "sum(rate({app=\"web\"}[1m]))", threshold: "5"}
  optional: {ignoreNullValues: "false", activationThreshold: "1", authModes: bearer}
- type: memory
  metricType: Utilization
  metadata: {value: "50"}
- type: metrics-api
  address: {url: $URL}
  metadata: {valueLocation: value, targetValue: "5", authMode: basic}
  optional: {format: yaml, timeout: 2s, method: query, activationTargetValue: "1"}
  auth: [username, password]
- type: mssql
  address: {host: $HOST, port: $PORT}
  metadata: {query: SELECT 1, targetValue: "5"}
  optional: {activationTargetValue: "1"}
  auth: [username, password]
  reached: error establishing
- type: mysql
  address: {host: $HOST, port: $PORT}
  metadata: {query: SELECT 1, queryValue: "5"}
  optional: {activationQueryValue: "1"}
  auth: [username, password]
  reached: error establishing
- type: nats-jetstream
  address: {natsServerMonitoringEndpoint: $ADDRESS}
  metadata: {account: shop, stream: jobs, consumer: workers, lagThreshold: "5"}
  optional: {useHttps: "false", activationLagThreshold: "1"}
- type: nsq
  address: {nsqLookupdHTTPAddresses: $ADDRESS}
  metadata: {topic: jobs, channel: workers, depthThreshold: "5"}
  optional: {activationDepthThreshold: "1", unsafeSsl: "true"}
- type: opensearch
  address: {addresses: $URL}
  metadata: {index: jobs, query: "{}", valueLocation: hits.total.value, targetValue: "5"}
  optional: {searchTemplateName: waiting, enableTLS: "true"}
  auth: [username, password]
- type: postgresql
  address: {host: $HOST, port: $PORT}
  metadata: {userName: keda, dbName: shop, sslmode: disable, query: SELECT 1, targetQueryValue: "5"}
  optional: {activationTargetQueryValue: "1"}
  auth: [password]
  reached: failed to connect
- type: prometheus
  address: {serverAddress: $URL}
  metadata: {query: sum(jobs), threshold: "5", authModes: bearer}
  optional: {ignoreNullValues: "false", timeout: 2s, customHeaders: X-Scope-OrgID=shop, queryParameters: dedup=true, activationThreshold: "1"}
  auth: [bearerToken]
- type: pulsar
  address: {adminURL: $URL}
  metadata: {topic: "persistent://public/default/jobs", subscription: workers, msgBacklogThreshold: "5"}
  optional: {isPartitionedTopic: "true", authModes: bearer}
- type: rabbitmq
  address: {host: $URL}
  metadata: {queueName: jobs, mode: QueueLength, value: "5"}
  optional: {protocol: amqp, queueLength: "5", useRegex: "true", excludeUnacknowledged: "true", pageSize: "50", timeout: 2s, activationValue: "1"}
  auth: [username, password]
- type: redis
  address: {address: $REDIS}
  metadata: {listName: jobs, listLength: "5"}
  optional: {activationListLength: "1", databaseIndex: "1", enableTLS: "false", unsafeSsl: "true"}
  auth: [password]
  reached: connection to redis failed
- type: redis-streams
  address: {address: $REDIS}
  metadata: {stream: jobs, consumerGroup: workers, pendingEntriesCount: "5"}
  optional: {lagCount: "5", activationLagCount: "1", streamLength: "5"}
  auth: [password]
  reached: connection to redis failed
- type: selenium-grid
  address: {url: $URL}
  metadata: {browserName: chrome}
  optional: {nodeMaxSessions: "2", activationThreshold: "1", enableManagedDownloads: "false"}
- type: solace-event-queue
  address: {solaceSempBaseURL: $URL}
  metadata: {messageVpn: shop, queueName: jobs, messageCountTarget: "5"}
  optional: {messageSpoolUsageTarget: "5", activationMessageCountTarget: "1"}
  auth: [username, password]
- type: solr
  address: {host: $URL}
  metadata: {collection: jobs, targetQueryValue: "5"}
  optional: {activationTargetQueryValue: "1"}
  auth: [username, password]
- type: splunk
  address: {host: $URL}
  metadata: {savedSearchName: waiting, valueField: count, targetValue: "5", activationValue: "1"}
  optional: {unsafeSsl: "true"}
  auth: [username, password]
