namespace: shop
resources:
  - ../base
secretGenerator:
  - name: login
    literals:
      - password=not-a-real-one
    options:
      disableNameSuffixHash: true
