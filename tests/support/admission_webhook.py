"""An admission webhook on loopback that allows everything, with the API server's own certificate."""

import json
import ssl
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


class Allow(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["content-length"])))
        review["response"] = {"uid": review.pop("request")["uid"], "allowed": True}
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("certs/apiserver.crt", "certs/apiserver.key")
server = HTTPServer(("127.0.0.1", int(sys.argv[1])), Allow)
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
