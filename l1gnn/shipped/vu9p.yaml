# A new event every 150 ns, within one die of a VU9P.
format_version: 1
part: xcvu9p-flga2104-2-e
clock_mhz: 240

budget:
  latency_cycles: 240  # 1 µs
  interval_cycles: 36
