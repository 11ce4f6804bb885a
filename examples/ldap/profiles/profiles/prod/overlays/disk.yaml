apiVersion: apps/v1
kind: Deployment
metadata:
  name: ldap
spec:
  template:
    spec:
      volumes:
      - name: data
        emptyDir: null
        gcePersistentDisk:
          pdName: ldap-data
          readOnly: true
