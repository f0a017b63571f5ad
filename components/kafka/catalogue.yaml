summary: a project's Kafka cluster with its topics and users, run by Strimzi
needs: [project]
cluster: |
  clusters: [_]: scopes: "kafka.strimzi.io": {Kafka: "Namespaced", KafkaNodePool: "Namespaced", KafkaTopic: "Namespaced", KafkaUser: "Namespaced"}
example: |
  projects: payments: components: kafka: config: {topics: orders: {}}
