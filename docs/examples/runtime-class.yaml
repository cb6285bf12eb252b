apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: picket
handler: picket
# Room in the pod's cgroup for two virtual machines: the pause container's and one more.
overhead:
  podFixed:
    memory: 256Mi
---
apiVersion: v1
kind: Pod
metadata:
  name: hello
spec:
  runtimeClassName: picket
  restartPolicy: Never
  containers:
    - name: hello
      image: busybox
      command: [uname, -a]
      resources:
        limits:
          memory: 128Mi
