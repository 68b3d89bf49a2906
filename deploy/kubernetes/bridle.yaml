# Identical nodes, each of which serves the API and runs browsers. docs/deploy.md says what must be there first.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: bridle
spec:
  replicas: 3
  selector:
    matchLabels: { app.kubernetes.io/name: bridle }
  template:
    metadata:
      labels: { app.kubernetes.io/name: bridle }
    spec:
      hostUsers: false # which an unmasked /proc requires
      automountServiceAccountToken: false
      enableServiceLinks: false # they would set BRIDLE_* variables
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: Localhost, localhostProfile: bridle.json }
        appArmorProfile: { type: Localhost, localhostProfile: bridle-container } # remove where nodes have no AppArmor
      containers:
        - name: bridle
          image: registry.example.com/bridle:VERSION
          ports:
            - { name: http, containerPort: 7700 }
          envFrom:
            - secretRef: { name: bridle }
          env:
            - { name: BRIDLE_HOSTNAME, value: bridle }
          resources:
            requests: { cpu: "2", memory: 4Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            procMount: Unmasked
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            - { name: home, mountPath: /var/lib/bridle }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: home, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: bridle
spec:
  selector: { app.kubernetes.io/name: bridle }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: bridle
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: bridle }
