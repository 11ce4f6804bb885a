apiVersion: packaging.pkg/v1
kind: Package
name: logging
version: 1.2.0
description: Fluent Bit on every node, collecting the logs of all containers
kubeVersion: ">=1.25"
