apiVersion: v2
name: operator
description: Creates a PostgreSQL database for each Database resource
version: 1.0.0
