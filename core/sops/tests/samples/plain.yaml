# About the database.
database:
  password: correct-horse # Rotated yearly.
  port: 5432
  ratio: 0.25
  tls: true
  since: 2001-01-01T00:00:00Z
  word: "yes"
  nothing: null
  empty: ""
  certificate: |
    first "line"
    zweite Zeile: ü\
hosts:
  # The primary.
  - alpha.example.com
  - name: beta.example.com
    tags: []
  - - nested
public_unencrypted:
  region: north
  replicas: 3
  weight: 1.5
  ready: false
