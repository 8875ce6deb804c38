"""From a request to a run record, in stages: plan, build, inspect, select, trace and measure."""
