apiVersion: v2
name: functions
version: 1.2.3
appVersion: "4.5"
annotations:
  team: tools
