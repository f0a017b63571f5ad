replicaCount: 1
image: nginxinc/nginx-unprivileged
host: localhost
