apiVersion: v2
name: kedahealth
description: Says which KEDA autoscalers are broken and why, as an API, metrics and a live page
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.23.0-0"
keywords: [keda, autoscaling, health]
