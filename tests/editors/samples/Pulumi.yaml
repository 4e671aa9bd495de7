resources:
  stores:
    properties:
      yaml: |
        firstKey: v1
        nested:
          lastKey: 1
      description: |
        proseWord: no
