apiVersion: v2
name: web
description: A web server behind an Ingress
version: 1.0.0
appVersion: 1.29.1
