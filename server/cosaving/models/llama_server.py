"""Serves a GGUF file on loopback, prints the address, and ends when its standard input closes."""

import os
import sys
import threading

import psutil
import xllamacpp

CONTEXT_TOKENS = 8192


def _exit_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


def _idle_cores() -> int:
    """More threads than idle cores is many times slower than fewer."""
    idle = (psutil.cpu_count() or 1) * (1 - psutil.cpu_percent(interval=0.1) / 100)
    return max(1, min(psutil.cpu_count(logical=False) or 1, round(idle)))


def main(file: str) -> None:
    watcher = threading.Thread(target=_exit_with_parent)
    watcher.start()
    params = xllamacpp.CommonParams()
    params.model.path = file
    params.port = 0
    params.api_keys = [os.environ["LLAMA_API_KEY"]]
    params.n_ctx = CONTEXT_TOKENS
    params.n_parallel = 1
    params.sampling.temp = 0  # A small model's likeliest code is its best. A redraft asks for a temperature itself.
    params.cache_ram_mib = 512  # The default lets old prompts fill 8 GiB.
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _idle_cores()
    if sys.platform != "darwin":  # On a CPU it halves the speed of writing after a prompt of 1,400 tokens.
        params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    try:
        server = xllamacpp.Server(params)
    except RuntimeError:
        os._exit(1)
    print(server.listening_address, flush=True)
    watcher.join()


if __name__ == "__main__":
    main(sys.argv[1])
