"""`_enter.py SETTING PROGRAM [ARGUMENT...]`: enters a setting, says so, and becomes the program."""

import json
import os
import signal
import sys

from sgxbench._settings import AsProcess, NotGivenError, setting_named

if __name__ == "__main__":
    launcher = setting_named(sys.argv[1]).launcher
    assert isinstance(launcher, AsProcess)
    try:
        print(json.dumps({"status": "ok", "proofs": dict(launcher.enter())}), flush=True)
    except NotGivenError as error:
        print(json.dumps({"status": "skipped", "reason": str(error)}))
    else:
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execv(sys.argv[2], sys.argv[2:])
