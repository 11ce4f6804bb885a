apiVersion: packaging.pkg/v1
kind: Package
name: app
version: 1.0.0
description: An application with a database of its own
