apiVersion: v2
name: cordon
description: File, network and HTTP policies for pods, enforced on each node with BPF-LSM
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
