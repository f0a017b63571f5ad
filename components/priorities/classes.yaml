apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: shared-service
value: 10000
description: Services that other workloads depend on.
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: batch
value: -100
preemptionPolicy: Never
description: Work that can wait.
