phase1:
  - cmd: "$BENCHMARK_ROOT/model"
    args: &both ["0", 1, $SIMULATOR_ROOT/x]
    log: model.log
    is_to_stdout: false
    clock_rate: 0.5
    pre_copy: ../*.json
  - {cmd: other, args: *both, compute: zero, unknown: 1}
phase2:
  - cmd: popnet
    args:
      - -A
      - 2
