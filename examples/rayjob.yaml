# Ape-X on Kubernetes with KubeRay: kubectl apply -f rayjob.yaml
# It needs an image with Sparring and ray[default], and a volume claim named sparring-runs.
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: sparring-pong}
spec:
  entrypoint: >-
    sparring train pong --algo apex --out /runs/pong
    --set cluster.address=auto --set algo.actors=16 --set algo.shards=2
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}  # its cores are the learner's
      template:
        spec:
          containers:
            - name: head
              image: &image registry.example/sparring:latest
              resources: {limits: {cpu: 4, memory: 8Gi}}
              volumeMounts: [{name: runs, mountPath: /runs}]
          volumes: [{name: runs, persistentVolumeClaim: {claimName: sparring-runs}}]
    workerGroupSpecs:
      - groupName: actors
        replicas: 4
        minReplicas: 4
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            containers:
              - {name: worker, image: *image, resources: {limits: {cpu: 4, memory: 6Gi}}}
