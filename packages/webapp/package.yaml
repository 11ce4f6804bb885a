apiVersion: packaging.pkg/v1
kind: Package
name: webapp
version: 1.0.0
description: A stateless web application with a PostgreSQL database
kubeVersion: ">=1.25"
