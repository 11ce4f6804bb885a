# yaml-language-server: $schema=.package.schema.json
apiVersion: packaging.pkg/v1
kind: Package
name: "PACKAGE-NAME"
version: 0.1.0
description: A web server.
