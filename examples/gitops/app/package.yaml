apiVersion: packaging.pkg/v1
kind: Package
name: shop
version: 1.0.0
description: A web server with one page
