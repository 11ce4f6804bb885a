apiVersion: v2
name: services
version: 1.0.0
appVersion: "2.4"
