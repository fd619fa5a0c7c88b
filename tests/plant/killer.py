"""Run as `killer.py FOLDER KILLS`: kill the service at random moments while files arrive.

Each life is a fork of this process, so that the kills fall in the work and not in the imports.
"""

import os
import random
import signal
import sys
import time
from pathlib import Path

import cmsdk
from cmsdk.plant import History, Service

STORED = (
    "SELECT point, time, verdict FROM measurements",
    "SELECT id, point, raised_at FROM alarms",
    "SELECT notification FROM events",
)


def live(service, seconds):
    """Whether a run was killed before it had ended."""
    child = os.fork()
    if not child:
        try:
            service.run(once=True)
            os._exit(0)
        finally:
            os._exit(1)
    if seconds is not None:
        time.sleep(seconds)
        os.kill(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL), status
    return bool(status)


def main(folder, kills):
    chance = random.Random(0)
    staged = sorted((folder / "staged").iterdir(), reverse=True)
    cmsdk.diagnose(staged[0])[0].evidence  # noqa: B018
    service, stored, span = Service(folder / "plant.toml"), set(), 0.1
    while kills:
        for _ in range(len(staged) // kills):
            path = staged.pop()
            path.rename(folder / "recordings" / path.name)
        killed = live(service, chance.uniform(0, span))
        kills -= killed
        span *= 1.05 if killed else 0.8  # Follows the length of a run, on any machine.
        with History(folder / "plant.db", create=True) as history:
            assert history.query("PRAGMA quick_check")[0][0] == "ok"
            now = {tuple(row) for sql in STORED for row in history.query(sql)}
        assert stored <= now, stored - now
        stored = now
    live(service, None)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
