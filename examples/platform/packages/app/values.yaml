image: postgrest/postgrest:v13.0.4
# The port that it listens on.
port: 3000
replicas: 1
# The Secret that says how to reach PostgreSQL.
login: db
