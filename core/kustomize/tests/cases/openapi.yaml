apiVersion: example.com/v1
cells:
- full: true
  id: b
  size: 2
- id: a
doors:
- id: b
kind: Hive
metadata:
  name: hive
