apiVersion: packaging.pkg/v1
kind: Package
name: pkg-controller
version: 0.1.0
description: The controller that keeps releases in sync with their Release resources
kubeVersion: ">=1.25"
