apiVersion: apps/v1
kind: Deployment
metadata:
  name: cache
spec:
  template:
    spec:
      priorityClassName: shared-service
      containers:
        - name: cache
          image: valkey
          envFrom:
            - configMapRef:
                name: cache
          ports:
            - name: valkey
              containerPort: 6379
          resources:
            limits:
              memory: 256Mi
---
apiVersion: v1
kind: Service
metadata:
  name: cache
spec:
  ports:
    - name: valkey
      port: 6379
