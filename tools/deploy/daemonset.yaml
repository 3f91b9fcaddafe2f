# `rbloupe serve` on every node. docs/guide/production.md says how to apply it.
apiVersion: v1
kind: Namespace
metadata:
  name: rbloupe
  labels:
    # No stricter level allows hostPID, hostPath or these capabilities.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: rbloupe
  namespace: rbloupe
  labels:
    app.kubernetes.io/name: rbloupe
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: rbloupe
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rbloupe
      annotations:
        # The default profile forbids reading other processes. From Kubernetes 1.30 this is also
        # securityContext.appArmorProfile.
        container.apparmor.security.beta.kubernetes.io/rbloupe: unconfined
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}
      tolerations:
        - operator: Exists
          effect: NoSchedule
      containers:
        - name: rbloupe
          # Build tools/deploy/Containerfile, push it, and name it here.
          image: rbloupe:0.1.0
          args:
            - serve
            - --listen=0.0.0.0:9436
            # For reports, profiles and recordings. Add --private-metrics to have it guard /metrics.
            - --token-file=/etc/rbloupe/token
            - --host-name=$(NODE_NAME)
            - --dir=/var/lib/rbloupe
            - --dir-size=1G
            - --limit=memory=512M
            # To push profiles, take one or both of these two:
            # - --pyroscope=http://pyroscope.monitoring:4040
            # - --otlp=http://collector.monitoring:4318
            # Then these can follow. Every key of the Secret is a file in /etc/rbloupe.
            # - --label=cluster=production
            # - --tenant=shop
            # - --pyroscope-credentials=/etc/rbloupe/pyroscope
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: http
              containerPort: 9436
          securityContext:
            # Kubernetes gives added capabilities to no other user.
            runAsUser: 0
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
              add:
                - BPF
                - PERFMON
                - SYS_PTRACE
                - DAC_READ_SEARCH
                - CHECKPOINT_RESTORE
                - SYS_NICE
                # For the process that speaks HTTP to stop being root.
                - SETUID
                - SETGID
                # Where kernel.perf_event_paranoid is above 2, as on Debian, or on a node before
                # Linux 6.10 that has not mounted tracefs, also:
                # - SYS_ADMIN
            # The default profile of CRI-O and Podman allows bpf() only with SYS_ADMIN.
            seccompProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            periodSeconds: 20
          # No CPU limit: a throttled rbloupe leaves its probes in a busy Ruby for longer.
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 1Gi }
          # Of the runtimes, only the folders that name containers, and no socket. Without
          # HostToContainer, the mounts below them would outlive their containers.
          volumeMounts:
            - { name: token, mountPath: /etc/rbloupe, readOnly: true }
            - { name: recordings, mountPath: /var/lib/rbloupe }
            - { name: tracefs, mountPath: /sys/kernel/tracing }
            - name: containerd
              mountPath: /run/containerd/io.containerd.runtime.v2.task
              mountPropagation: HostToContainer
              readOnly: true
            - name: crio
              mountPath: /run/containers/storage/overlay-containers
              mountPropagation: HostToContainer
              readOnly: true
      volumes:
        - name: token
          secret: { secretName: rbloupe, defaultMode: 0400 }
        - name: recordings
          emptyDir: { sizeLimit: 2Gi }
        # Before Linux 6.10, probes are defined by writing there. Later kernels can do without.
        - name: tracefs
          hostPath:
            path: /sys/kernel/tracing
            type: Directory
        # k3s has it in /run/k3s/containerd, and k0s in /run/k0s/containerd. Change only this path.
        - name: containerd
          hostPath:
            path: /run/containerd/io.containerd.runtime.v2.task
            type: DirectoryOrCreate
        - name: crio
          hostPath:
            path: /run/containers/storage/overlay-containers
            type: DirectoryOrCreate
