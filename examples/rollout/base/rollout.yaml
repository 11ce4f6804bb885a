apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: storefront
spec:
  selector:
    matchLabels:
      app: storefront
  strategy:
    canary:
      steps:
      - setWeight: 25
      - pause: {}
  template:
    metadata:
      labels:
        app: storefront
    spec:
      containers:
      - name: web
        image: nginx:1.27
        ports:
        - containerPort: 80
        env:
        - name: TZ
          value: UTC
