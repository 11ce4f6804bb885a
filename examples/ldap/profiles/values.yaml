# How many servers run.
replicas: 1
