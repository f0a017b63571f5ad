apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - cache.yaml
labels:
  - pairs:
      app.kubernetes.io/name: cache
    includeSelectors: true
configMapGenerator:
  - name: cache
    literals:
      - VALKEY_EXTRA_FLAGS=--maxmemory-policy allkeys-lru
