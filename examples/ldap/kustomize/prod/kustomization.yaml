resources:
- ../base
replicas:
- name: ldap
  count: 6
patches:
- path: disk.yaml
