apiVersion: v2
name: ekstep-operator
description: Keeps a fleet of ekstep stacks reconciled
version: 0.1.0
appVersion: 0.1.0
