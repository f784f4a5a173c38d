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

# Not from the top-level package, whose name the unrelated ladybug-core shares. Lazily, so that a failure is a reply.
lazy from ladybug.connection import Connection
lazy from ladybug.database import Database

BUFFERS, MEMORY = 512 << 20, 4 << 30  # bytes; ladybug's defaults reserve more than a capped process may have


def connect(path: str, read_only: bool) -> Connection:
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


def run(connection: Any, statement: str, parameters: dict[str, Any]) -> bytes:
    with connection.execute(statement, parameters) as result:
        return pickle.dumps((result.get_column_names(), result.get_all()))


def answer(connection: Connection, statement: str, parameters: dict[str, Any]) -> bytes:
    """Run a query. The optimiser may store a whole cross product to join on it, where the plain plan streams it."""
    try:
        return run(connection, statement, parameters)
    except RuntimeError as error:
        if "buffer pool is full" not in str(error):
            raise
    with Connection(connection.database) as plain:  # a connection keeps the plans that it has made
        plain.execute("CALL enable_plan_optimizer=false")
        return run(plain, statement, parameters)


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
            reply = (answer if read_only else run)(connection, statement, parameters)
        except MemoryError:
            reply = pickle.dumps("the query needs too much memory")
        except Exception as error:
            reply = pickle.dumps(str(error) or type(error).__name__)
        faulthandler.cancel_dump_traceback_later()
        replies.write(reply)
        replies.flush()


if __name__ == "__main__":
    serve(sys.argv[1], sys.argv[2] == "read")
