"""Setting JAX up for several devices or processes, before its first use."""

import ipaddress
import socket

_HEARTBEAT_SECONDS = 30


def connect(coordinator: str, n_processes: int, process_id: int) -> None:
    """Join a job of several processes."""
    import jax

    jax.config.update("jax_enable_preemption_service", False)  # it would swallow SIGTERM
    jax.distributed.initialize(
        coordinator,
        n_processes,
        process_id,
        coordinator_bind_address=_listening_address(coordinator) if process_id == 0 else None,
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


def _listening_address(coordinator: str) -> str:
    """The address given, or all of them for a machine's name that is loopback only to itself.

    Debian's /etc/hosts gives a machine's own name as 127.0.1.1, which no other machine can reach.
    """
    host, _, port = coordinator.rpartition(":")
    host = host.strip("[]").lower()
    try:
        found = {str(entry[4][0]) for entry in socket.getaddrinfo(host, None)}
    except (OSError, UnicodeError):  # JAX will say so
        return coordinator
    is_name = ":" not in host and not host.replace(".", "").isdigit()
    meant_as_local = not is_name or "localhost" in host or host == "ip6-loopback"
    if meant_as_local or not any(ipaddress.ip_address(one).is_loopback for one in found):
        return coordinator
    return f"[::]:{port}"
