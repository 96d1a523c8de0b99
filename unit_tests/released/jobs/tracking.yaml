# Simulates events in a forward spectrometer, and fits their tracks and their vertices.
#   knode run inputs/tracking.yaml -o events.h5
version: 1
inputs:
  field: {example: dipole}  # like PANDA's, from z = 342 to 602; or {field_map: FILE}
nodes:
  detector:
    op: detector
    z: [360, 370, 385, 405, 430, 460, 490, 520, 550, 580]
    resolution: [0.002, 0.002]
    thickness: 0.03
    material: silicon
  gun:
    op: particle_gun
    events: 1000
    tracks: [2, 18]
    vertex: [0, 0, 350]
    spread: [0.1, 0.1, 1]
    momentum: [1, 15]
    theta: [0, 0.2]
    seed: 1
  simulation: {op: simulate_hits, field: field, detector: detector, from: gun, efficiency: 0.98, seed: 2}
  tracks: {op: fit_tracks, field: field, detector: detector, hits: simulation.hits}
  vertices: {op: fit_vertices, field: field, from: tracks, offsets: gun.offsets}
outputs: [gun, simulation, tracks, vertices]
