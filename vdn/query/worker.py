"""The process that holds the database open. It is run by its path, and imports nothing of vdn.

Requests and replies are pickled over its standard streams. Its arguments are the file, "read" or "write", and the
bytes that it may grow by.
"""

import contextlib
import faulthandler
import os
import pickle
import queue
import sys
import threading
from typing import Any

BUFFERS, MEMORY = 512 << 20, 4 << 30  # bytes; ladybug's defaults reserve more than a capped process may have


def connect(path: str, read_only: bool) -> Any:
    # Not from the top-level package, whose name the unrelated ladybug-core shares.
    from ladybug.connection import Connection
    from ladybug.database import Database

    size = os.path.getsize(path) if os.path.exists(path) else 0
    room = 1 << max(30, (size + int(sys.argv[3])).bit_length())
    threads = min(os.cpu_count() or 1, 4) if read_only else 1  # merging several threads' rows costs more than it saves
    database = Database(
        path,
        read_only=read_only,
        buffer_pool_size=BUFFERS,
        max_db_size=room,
        max_num_threads=threads,
        compression=False,  # with it, some floats that a later COPY appends are stored as zero
    )
    connection = Connection(database)
    connection.execute("CALL enable_cached_prepared_statement='NONE'")
    return connection


def listen(requests: queue.SimpleQueue[Any]) -> None:
    """Pass requests on until their sender is gone, and then end the process, even in the middle of a query."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def serve(path: str, read_only: bool) -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever the engine prints is no reply
    with contextlib.suppress(ImportError, ValueError, OSError):  # Windows, or a lower limit already
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    connection, requests = None, queue.SimpleQueue[Any]()
    threading.Thread(target=listen, args=(requests,), daemon=True).start()
    while True:
        statement, parameters, seconds = requests.get()
        try:
            connection = connection or connect(path, read_only)
            # The engine's own time-out misses planning and single calls. This needs neither it nor the GIL.
            faulthandler.dump_traceback_later(seconds, exit=True)
            with connection.execute(statement, parameters) as result:
                reply = pickle.dumps((result.get_column_names(), result.get_all()))
        except MemoryError:
            reply = pickle.dumps("the query needs too much memory")
        except Exception as error:
            reply = pickle.dumps(str(error) or type(error).__name__)
        faulthandler.cancel_dump_traceback_later()
        replies.write(reply)
        replies.flush()


if __name__ == "__main__":
    serve(sys.argv[1], sys.argv[2] == "read")
