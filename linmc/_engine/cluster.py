"""Setting JAX up for several devices or processes, before its first use."""

_HEARTBEAT_SECONDS = 30


def connect(coordinator: str, n_processes: int, process_id: int) -> None:
    """Join a job of several processes. The coordinator listens on the given address alone."""
    import jax

    jax.config.update("jax_enable_preemption_service", False)  # it would swallow SIGTERM
    jax.distributed.initialize(
        coordinator,
        n_processes,
        process_id,
        coordinator_bind_address=coordinator,
        cluster_detection_method="deactivate",
        heartbeat_timeout_seconds=_HEARTBEAT_SECONDS,
        shutdown_timeout_seconds=_HEARTBEAT_SECONDS,
    )


def use_cpu_devices(n: int) -> None:
    """Split the CPU into `n` devices, unless JAX has started. A GPU still comes first."""
    import jax

    try:
        jax.config.update("jax_num_cpu_devices", n)
    except RuntimeError:
        return
