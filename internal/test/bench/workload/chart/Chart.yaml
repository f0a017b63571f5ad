apiVersion: v2
name: CHART
version: 1.0.0
appVersion: 2.0.0
