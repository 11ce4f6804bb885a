apiVersion: packaging.pkg/v1
kind: Package
name: ldap
version: 1.0.0
description: An LDAP server with a production profile
