apiVersion: v2
name: ekstep-operator
description: Keeps a fleet of ekstep stacks reconciled
version: 0.2.0
appVersion: 0.2.0
