# What kustomize-controller 1.9 accepts as a Kustomization, in the outline of a CRD.
terms:
  - &text {type: string}
  - &flag {type: boolean}
  - &texts {type: array, items: *text}
  - &textMap {type: object, additionalProperties: *text}
  - &duration {type: string, pattern: '^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$'}
  - &affix {type: string, minLength: 1, maxLength: 200}
  - &byName {type: object, required: [name], properties: {name: *text}}
  - &target
    type: object
    properties:
      {group: *text, version: *text, kind: *text, name: *text, namespace: *text, labelSelector: *text, annotationSelector: *text}
  - &spec
    type: object
    required: [interval, prune, sourceRef]
    properties:
      path: *text
      sourceRef:
        type: object
        required: [kind, name]
        properties:
          apiVersion: *text
          kind: {type: string, enum: [Bucket, ExternalArtifact, GitRepository, OCIRepository]}
          name: *text
          namespace: *text
      dependsOn:
        type: array
        items: {type: object, required: [name], properties: {name: *text, namespace: *text, readyExpr: *text}}

      interval: *duration
      retryInterval: *duration
      timeout: *duration
      prune: *flag
      wait: *flag
      force: *flag
      suspend: *flag
      deletionPolicy: {type: string, enum: [Delete, MirrorPrune, Orphan, WaitForTermination]}

      serviceAccountName: *text
      decryption:
        type: object
        required: [provider]
        properties: {provider: {type: string, enum: [sops]}, secretRef: *byName, serviceAccountName: *text}
      kubeConfig:
        type: object
        properties:
          configMapRef: *byName
          secretRef: {type: object, required: [name], properties: {name: *text, key: *text}}
        minProperties: 1
        maxProperties: 1

      healthChecks:
        type: array
        items:
          type: object
          required: [kind, name]
          properties: {apiVersion: *text, kind: *text, name: *text, namespace: *text}
      healthCheckExprs:
        type: array
        items:
          type: object
          required: [apiVersion, current]
          properties: {apiVersion: *text, kind: *text, current: *text, inProgress: *text, failed: *text}
      ignore:
        type: array
        items: {type: object, required: [paths], properties: {paths: *texts, target: *target}}

      commonMetadata: {type: object, properties: {labels: *textMap, annotations: *textMap}}
      buildMetadata: {type: array, items: {type: string, enum: [originAnnotations, transformerAnnotations]}}
      targetNamespace: {type: string, minLength: 1, maxLength: 63}
      namePrefix: *affix
      nameSuffix: *affix
      components: *texts
      ignoreMissingComponents: *flag
      patches:
        type: array
        items: {type: object, required: [patch], properties: {patch: *text, target: *target}}
      images:
        type: array
        items:
          type: object
          required: [name]
          properties: {name: *text, newName: *text, newTag: *text, digest: *text}
      postBuild:
        type: object
        properties:
          substitute: *textMap
          substituteStrategy: {type: string, enum: [Always, WithVariables]}
          substituteFrom:
            type: array
            items:
              type: object
              required: [kind, name]
              properties:
                kind: {type: string, enum: [ConfigMap, Secret]}
                name: {type: string, minLength: 1, maxLength: 253}
                optional: *flag

apiVersion: apiextensions.k8s.io/v1
spec:
  versions:
    - name: v1
      schema: {openAPIV3Schema: {type: object, properties: {spec: *spec}}}
