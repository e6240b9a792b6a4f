# Two nodes with a GPU each. DATA is the folder that both see as /data. See docs/install.md.
name: shardboost

x-node: &node
  image: shardboost:cuda
  entrypoint: [shardboost-node, /keys]
  init: true
  environment:
    SHARDBOOST_NETWORK: eth0
  volumes:
    - ${DATA:-.}:/data
    - keys:/keys
  configs:
    - source: hosts
      target: /hosts.txt
  # NCCL passes data through shared memory, and pins its buffers.
  shm_size: 1gb
  ulimits:
    memlock: -1

services:
  node1:
    <<: *node
    hostname: node1
    build:
      context: ..
      dockerfile: docker/Dockerfile.cuda
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, device_ids: ["${GPU1:-0}"], capabilities: [gpu]}]
  node2:
    <<: *node
    hostname: node2
    depends_on: [node1]
    pull_policy: never
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, device_ids: ["${GPU2:-1}"], capabilities: [gpu]}]

volumes:
  keys:

configs:
  hosts:
    content: |
      node1 slots=1
      node2 slots=1
