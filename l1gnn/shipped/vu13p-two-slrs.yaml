# Room for an exact graph on 216 tracks: two dies of a VU13P, and 1.2 microseconds.
format_version: 1
part: xcvu13p-flga2577-2-e
clock_mhz: 360
slrs: 2

budget:
  latency_cycles: 432
  interval_cycles: 54
