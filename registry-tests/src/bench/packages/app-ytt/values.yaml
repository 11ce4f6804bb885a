maps: 10
deployments: 0
# Only the first ConfigMap holds it.
word: original
