apiVersion: v1
data:
  conf: |-
    # Head.

    level: debug # Why.
    double: "debug"
    single: 'debug'
    number: 12
    text: "12"
    mode: 0644
    "on": yes
    blank:
    block: |-
      debug
    script: | # Kept.
      one

        two
    nested: # Beside a key.
      # Inner.
      deep: x
      list:
      - a # First.
      # Above the second.
      - b
      new: debug
    jobs:
    # Above a map.
    - name: one
      tags: []
    - port: 12
      grid:
      - - 1
        - 2
    hosts: ["debug", b]
    limits: {cpu: 1, 'memory': 2Gi}
    # Foot.
  count: "12"
  word: debug
kind: ConfigMap
metadata:
  name: files
