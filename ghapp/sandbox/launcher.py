"""The first program in the browser's sandbox. It is run as a script, with the standard library.

It opens the one port that the browser can connect to, hands the listening socket to the run's
process, and becomes the browser.
"""

import os
import signal
import socket
import sys


def main(handover: str, port: str, *browser: str) -> None:
    with (
        socket.create_server(("", int(port))) as listener,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line,
    ):
        line.connect(handover)
        socket.send_fds(line, [b"listener"], [listener.fileno()])
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that is inherited
    os.execv(browser[0], browser)


if __name__ == "__main__":
    main(*sys.argv[1:])
