# What the page says.
greeting: Hello

# How many Pods run.
replicas: 1
