"""Serves SuperQode's UHP server with an agent that answers at once, for the server benchmark."""

import socket
import sys

import uvicorn
from superqode.harness.uhp_server import UHPRunRequest, UHPRunResult, create_uhp_server


async def answer(request: UHPRunRequest) -> UHPRunResult:
    return UHPRunResult(text="ok", model=request.model)


def main(token: str, folder: str) -> None:
    server = create_uhp_server(
        model="scripted",
        api_key=token,
        harness_id="chrn_echo",
        working_directory=folder,
        runner=answer,
    )
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    print(f"listening on http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    config = uvicorn.Config(server.app, log_level="warning", access_log=False)
    uvicorn.Server(config).run(sockets=[listener])


if __name__ == "__main__":
    main(*sys.argv[1:])
