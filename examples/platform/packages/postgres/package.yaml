apiVersion: packaging.pkg/v1
kind: Package
name: postgres
version: 1.0.0
description: One PostgreSQL server
