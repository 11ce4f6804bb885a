# Any image with a shell and kubectl.
image: alpine/kubectl:1.34.1
# The Pod that runs PostgreSQL.
server: db-0
