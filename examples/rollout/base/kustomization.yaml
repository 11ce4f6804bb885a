resources:
- rollout.yaml
