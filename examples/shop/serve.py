"""Serve the shop. Unless CARRIER_URL names a carrier, one is started beside it."""

import argparse
import logging
import os
import threading

from shop.server import make_server

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--port", type=int, default=8000)
port = parser.parse_args().port
logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")

if not os.environ.get("CARRIER_URL"):
    from carrier import make_carrier

    carrier = make_carrier(port=0)
    threading.Thread(target=carrier.serve_forever, daemon=True).start()
    os.environ["CARRIER_URL"] = f"http://127.0.0.1:{carrier.server_port}"

os.environ.setdefault("SHOP_URL", f"http://localhost:{port}")
server = make_server(port)
logging.info("The shop is at http://127.0.0.1:%d", port)
server.serve_forever()
