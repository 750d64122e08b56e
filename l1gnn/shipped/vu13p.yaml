# A CMS Global Track Trigger board: a new event every 150 ns, within one die of a VU13P.
format_version: 1
part: xcvu13p-flga2577-2-e
clock_mhz: 360

budget:
  latency_cycles: 234  # 650 ns
  interval_cycles: 54
