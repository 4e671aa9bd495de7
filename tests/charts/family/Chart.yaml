apiVersion: v2
name: family
version: 0.1.0
dependencies:
  - {name: child, version: 0.1.0, alias: first, condition: "absent.enabled,first.enabled", import-values: [shared, {child: port, parent: imported.port}]}
  - {name: child, version: 0.1.0, alias: second, tags: [extra, other]}
  - {name: common, version: 0.1.0}
