image: postgres:17-alpine
# The size of its volume.
storage: 1Gi
# The password of the user `postgres`. It must be given.
password: ""
