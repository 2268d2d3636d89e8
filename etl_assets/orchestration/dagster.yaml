# `etl` writes this file whenever it starts, so changes made here do not last.
storage:
  postgres:
    postgres_url:
      # A literal URL would show on the command lines of Dagster's child processes.
      env: ETL_DAGSTER_PG_URL
compute_logs:
  # Capturing output starts two more processes per step, and steps print nothing.
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
run_queue:
  max_concurrent_runs: 4
  dequeue_interval_seconds: 1
run_monitoring:
  enabled: true
  start_timeout_seconds: 300
  poll_interval_seconds: 30
retention:
  sensor:
    purge_after_days:
      skipped: 1
      failure: 7
      success: 7
  schedule:
    purge_after_days:
      skipped: 7
      failure: 7
      success: 7
python_logs:
  # For server.log only. The event log has every step regardless.
  python_log_level: WARNING
telemetry:
  enabled: false
nux:
  enabled: false
