apiVersion: packaging.pkg/v1
kind: Package
name: app
version: 1.0.0
